#!/bin/sh
# Times `fpguard check` against ripgrep on each folder given, or on the demo. Needs hyperfine and ripgrep.
set -eu
top=$(cd "$(dirname "$0")/.." && pwd)
cargo build --quiet --release --manifest-path "$top/Cargo.toml"
if [ $# = 0 ]; then
    # A copy, so that this repository is not the project around it.
    scratch=$(mktemp -d)
    trap 'rm -r "$scratch"' EXIT
    cp -R "$top/demo" "$scratch"
    set -- "$scratch/demo"
fi
for folder in "$@"; do
    hyperfine --shell=none --ignore-failure --warmup 5 "'$top/target/release/fpguard' check '$folder'" "rg --hidden frame-pointer '$folder'"
done
