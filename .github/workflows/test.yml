# Runs the tests on each system that loggia is packaged for. Linux gets every check in .ci/run.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - name: Choose the toolchain
        run: rustup toolchain install 1.95 --component clippy,rustfmt && rustup default 1.95
      - name: Allow the namespaces in which tests limit a service
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run every check
        # It installs packages, so it runs as root, with this user's toolchain.
        run: sudo --preserve-env env "PATH=$PATH" "RUSTUP_HOME=$HOME/.rustup" .ci/run

  cross:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - name: Choose the toolchain
        run: rustup toolchain install 1.95 --component clippy && rustup default 1.95
      - run: sudo --preserve-env env "PATH=$PATH" "RUSTUP_HOME=$HOME/.rustup" .ci/cross

  others:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Choose the toolchain
        run: rustup toolchain install 1.95 --component clippy && rustup default 1.95
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked --no-fail-fast
