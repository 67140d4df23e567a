#!/bin/sh
# Times `fpguard check` against ripgrep on each checkout in a folder, or on the demo. Needs hyperfine and ripgrep.
set -eu
for tool in hyperfine rg; do
    command -v $tool >/dev/null || { echo "$tool is not installed" >&2; exit 2; }
done
top=$(cd "$(dirname "$0")/.." && pwd)
fpguard=${FPGUARD:-$top/target/release/fpguard}
[ -n "${FPGUARD-}" ] || cargo build --quiet --release --manifest-path "$top/Cargo.toml"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
# A copy, so that this repository is not the project around it.
mkdir "$scratch/checkouts"
cp -R "$top/demo" "$scratch/checkouts"

for checkout in "${1:-$scratch/checkouts}"/*/; do
    cd "$checkout"
    hyperfine --shell=none --ignore-failure --warmup 2 --runs "${RUNS:-7}" --export-csv "$scratch/times.csv" \
        "'$fpguard' check ." "rg --hidden --count omit-frame-pointer ." >/dev/null 2>&1
    awk -F, -v name="$(basename "$checkout")" '
        NR == 2 { ours = $4 }
        NR == 3 { printf "%6.1fx %8.1f ms %8.1f ms  %s\n", ours / $4, ours * 1000, $4 * 1000, name }' "$scratch/times.csv"
    cd "$OLDPWD"
done | sort -n | awk '
    BEGIN { print "  ratio     fpguard     ripgrep" }
    { print; ratios[NR] = $1 + 0 }
    END { printf "median %.1fx, worst %.1fx\n", (ratios[int((NR + 1) / 2)] + ratios[int(NR / 2) + 1]) / 2, ratios[NR] }'
