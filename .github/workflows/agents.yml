name: Newest agents

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.100"

defaults:
  run:
    shell: bash

jobs:
  record:
    strategy:
      fail-fast: false
      matrix:
        agent: [claude, codex, gemini, opencode, opencode2]
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Prepare the oracle's sandbox
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap socat
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          # The sandbox mounts only /usr.
          sudo install "$(command -v node)" /usr/bin/node
      - run: tools/oracle/verify-newest "$AGENT"
        env:
          AGENT: ${{ matrix.agent }}
      - name: Show what the new release decides differently
        if: failure()
        run: git diff --stat
