#!/usr/bin/env bash
# A compilation pass holds the whole kernel, or else a stub that traps and that the host knows by its one thread.
# stubs_test.sh <cuda|hip> <compiler and its arguments>...
set -euo pipefail
vendor=$1 compiler=("${@:2}")
root=$(cd "$(dirname "$0")/../.." && pwd)

# holds <pattern> <argument>...
holds() {
  local code
  code=$("${compiler[@]}" -std=c++20 -I"$root/include" "${@:2}" "$root/test/build/one_kernel.cu" -o /dev/stdout)
  [[ $code =~ $1 ]] || {
    echo "With ${*:2}, nothing matches $1"
    exit 1
  }
}

if [[ $vendor == cuda ]]; then
  holds '\.maxntid 1[^0-9].*trap;' -ptx -arch=sm_75
else
  assembly=(-O1 -S --offload-device-only -x hip)
  stub='s_trap.*max_flat_workgroup_size: 1[^0-9]'
  holds 'v_mfma.*max_flat_workgroup_size: 256' --offload-arch=gfx9-4-generic -mcode-object-version=6 "${assembly[@]}"
  holds "$stub" --offload-arch=gfx9-4-generic -mcode-object-version=6 -DELEMENT=e4m3_fnuz "${assembly[@]}"
  holds "$stub" --offload-arch=gfx908 "${assembly[@]}"
fi
