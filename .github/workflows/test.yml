name: Test

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.100"

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - uses: mamba-org/setup-micromamba@v2
      - run: >-
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          --component clippy,rustfmt --target x86_64-pc-windows-msvc
      - run: CHROMIUM=$(command -v google-chrome) .ci/run

  others:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: macos-latest
            tests: --workspace
          # The tests of the binary are written for a POSIX shell and POSIX paths.
          - os: windows-latest
            tests: --workspace --lib
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo test --locked ${{ matrix.tests }}
      - run: cargo build --locked
      - run: .ci/smoke "$PWD/target/debug/leastwise"
