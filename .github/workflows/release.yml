# Builds and checks the packages for every system. For a tag, it attaches them to a draft release,
# which a maintainer then publishes.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {target: x86_64-unknown-linux-gnu, system: ubuntu-24.04}
          - {target: aarch64-unknown-linux-gnu, system: ubuntu-24.04-arm}
          - {target: aarch64-apple-darwin, system: macos-15}
          - {target: x86_64-apple-darwin, system: macos-15-intel}
          - {target: x86_64-pc-windows-msvc, system: windows-2025}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Check that the tag names the version in Cargo.toml
        if: github.ref_type == 'tag'
        run: grep --line-regexp --fixed-strings "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Choose the toolchain
        run: rustup toolchain install 1.95 && rustup default 1.95
      - name: Build the packages
        run: python packaging/build.py ${{ matrix.target }}
      - name: Install the wheel and use it
        run: python packaging/check.py target/packages/*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/packages/loggia-*

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum loggia-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes loggia-* SHA256SUMS
