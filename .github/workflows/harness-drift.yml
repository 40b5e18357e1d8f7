# Harnesses change their transcript formats every few weeks. This runs the live tests on the newest
# release of each, so that a change is found here before it reaches loggia's users.
name: Harness drift

on:
  schedule:
    - cron: "23 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  live:
    name: ${{ matrix.runtime }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      # A change in one harness must not hide a change in another.
      fail-fast: false
      matrix:
        runtime: [claude-code, codex, gemini-cli, copilot-cli, pi, opencode, opencode1, qwen-code, kimi-code, droid]
    steps:
      - uses: actions/checkout@v4
        with:
          # The job installs packages that nobody has reviewed, so it leaves no token on disk.
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: lts/*
      - name: Install the tools
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq -y --no-install-recommends dbus-bin dbus-daemon dunst iproute2 tmux xvfb
          # The dashboard's tests use Playwright with the runner's own browser.
          npm ci --prefix web --no-audit --no-fund
          rustup update stable
      - name: Allow the namespaces that isolate the harnesses
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run the live tests
        run: tests/live/run --latest ${{ matrix.runtime }}
      - name: Keep the transcripts and screens
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: results-${{ matrix.runtime }}
          path: target/live/results
          # The transcripts are in folders such as .claude.
          include-hidden-files: true
