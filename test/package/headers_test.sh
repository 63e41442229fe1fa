#!/usr/bin/env bash
# Compiles headers, each by itself: headers_test.sh <folder of include/weft> <compiler and its arguments>...
# The vendors' folders are left out of any other. DEPTH=1 leaves out all folders within.
set -euo pipefail
cd "$(dirname "$0")/../../include"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mapfile -t headers < <(find "weft/$1" -mindepth 1 -maxdepth "${DEPTH:-9}" \
  \( -name cuda -o -name hip \) -prune -o -name '*.hpp' -print)
for header in "${headers[@]}"; do
  echo "#include <$header>" >"$scratch/alone.cu"
  "${@:2}" -std=c++20 -I. "$scratch/alone.cu" -o "$scratch/alone.out"
done
echo "${#headers[@]} headers compile alone"
((${#headers[@]} > 0))
