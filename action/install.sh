#!/usr/bin/env bash
# `find` says where leastwise is or, with a cache key, where it will be. `build` compiles this action's own source.
set -euo pipefail
# The checked repository's toolchain and Cargo settings must not apply.
cd "$(dirname "$0")/.."

# `check` needs none of the policy engines, which are most of the build.
features=authz
if [[ $INPUT_COMMAND == check ]]; then
  features=
fi
directory=$RUNNER_TEMP/leastwise-bin$features

if [[ $1 == build ]]; then
  cargo install --locked --path crates/leastwise --root "$directory" --no-default-features --features "$features"
elif program=$(command -v leastwise); then
  echo "program=$program" >>"$GITHUB_OUTPUT"
else
  source=$(find Cargo.toml Cargo.lock crates -type f | LC_ALL=C sort | tr '\n' '\0' | xargs -0 cat | git hash-object --stdin)
  {
    echo "program=$directory/bin/leastwise"
    echo "directory=$directory"
    echo "key=leastwise$features-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-$source"
  } >>"$GITHUB_OUTPUT"
fi
