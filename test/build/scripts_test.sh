#!/usr/bin/env bash
# Which back ends script/run and script/test choose. Each case is a machine made of mock programs, which are alone on
# PATH with a few basic tools, so nothing is built or installed.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
failures=0

# mock <program> [commands]. It logs its command line first.
mock() {
  mkdir -p "$(dirname "$machine/$1")"
  printf '#!/usr/bin/env bash\necho "%s $*" >>"%s"\n%s\n' "${1##*/}" "$machine/log" "${2:-}" >"$machine/$1"
  chmod +x "$machine/$1"
}

new_machine() {
  title=$1 machine=$(mktemp -d -p "$scratch")
  local program
  # CMake's scripts build nothing, so the real one runs them.
  mock bin/cmake "[[ \$1 != -P ]] || exec '$(command -v cmake)' \"\$@\"; echo cmake version 3.25.1"
  for program in c++ ninja ctest python3; do mock "bin/$program"; done
  for program in awk bash dirname env grep nproc paste realpath rm sed sort tr; do
    ln -s "$(command -v "$program")" "$machine/bin/"
  done
  for program in cuda/bin/weft-profiler hip/bin/weft-profiler sm90/bin/weft-profiler-sm90 \
    gfx942/bin/weft-profiler-gfx942; do
    mock "build/run-$program"
  done
}

with_amd_gpus() { mock rocm/bin/rocm_agent_enumerator "printf '%s\n' gfx000 $*"; }

with_rocm() {
  mock rocm/llvm/bin/clang++
  mock rocm/bin/hipconfig "echo $machine/rocm/llvm/bin"
}

with_apt() {
  mock bin/apt-get "${1:-}"
  mock bin/sudo '"$@"'
}

# run <exit code> [VARIABLE=value]... <script> [argument]...
run() {
  local expected=$1 status=0
  shift
  : >"$machine/log"
  env -i -C "$root" PATH="$machine/bin" WEFT_BUILD_DIR="$machine/build" ROCM_PATH="$machine/rocm" \
    CUDA_HOME="$machine/cuda" "$@" >>"$machine/log" 2>&1 || status=$?
  ((status == expected)) || fail "$* ended with $status"
}

fail() {
  printf 'FAILED, %s: %s\n%s\n\n' "$title" "$1" "$(<"$machine/log")"
  failures=$((failures + 1))
}

shows() { grep -Eq -e "$1" "$machine/log" || fail "nothing matches $1"; }
lacks() { ! grep -Eq -e "$1" "$machine/log" || fail "something matches $1"; }

new_machine "AMD's GPUs, one of them not CDNA"
with_amd_gpus gfx942:sramecc+:xnack- gfx1036 gfx90a gfx942
with_rocm
run 0 script/run
shows '-DWEFT_BACKENDS=hip .*-DCMAKE_HIP_ARCHITECTURES=gfx90a;gfx942$'
shows '^weft-profiler gemm --shapes .*ragged.csv$'
run 0 script/run --m 1 --n 2 --k 3
shows '^weft-profiler gemm --m 1 --n 2 --k 3$'

new_machine "no GPU"
# builds <operation> [argument]...
builds() {
  run 0 script/run "${@:2}"
  shows "-DWEFT_OPERATIONS=$1\$"
}
builds f16_float_row_packed_row_bias_gelu --type F16 --out-type=float --pack-b --epilogue bias-gelu
builds int8_int32_row_col_row_batched --type int8 --batch 3
builds int8_bf16_row_col_row_vector_scales --type int8 --epilogue vector-scales
builds float_float_row_col_row_experts --type float --fast-math --experts 4
builds f16_f16_row_int8g0z_row_experts --type f16 --b-type int8 --zero-points --group-size 0 --experts 4
builds bf16_bf16_row_int4g128_row list --b-type int4
shows '^weft-profiler-sm90 list --b-type int4$'
builds bf16_bf16_row_col_row --b-type int4 --type int8
builds bf16_bf16_row_col_row_list --list --experts 4
builds bf16_bf16_row_col_row --experts 4 --layout-a col
builds bf16_bf16_row_col_row --epilogue relu
builds bf16_bf16_row_col_row_conv --conv 1x8x8x8 --filters 8
shows '^weft-profiler-sm90 gemm --conv'
builds e4m3_fnuz_bf16_row_col_row --type e4m3_fnuz
shows '^weft-profiler-gfx942 gemm'

new_machine "one AMD GPU"
with_amd_gpus gfx950
with_rocm
for mode in "" --ci; do
  run 0 script/test $mode
  shows '-DWEFT_BACKENDS=sm90;gfx942;(sm80;gfx90a;sm89;sm90_plain;sm120;gfx950;)?hip .*-DCMAKE_HIP_ARCHITECTURES=gfx950$'
  shows '^ctest '
  lacks toolchain
done

new_machine "an AMD GPU and no compiler"
with_amd_gpus gfx90a
run 0 script/run
shows 'no HIP compiler'
shows '^weft-profiler-gfx942 gemm'
run 0 script/test
shows 'no HIP compiler'
lacks ';hip'
run 0 HIPCXX=clang++ script/run
shows '-DWEFT_BACKENDS=hip '

new_machine "ROCm and no GPU that Weft runs on"
with_amd_gpus gfx1100
with_rocm
run 0 script/run
shows '^weft-profiler-sm90 gemm'
run 0 script/test
lacks ';hip'
run 0 script/test --ci
shows ';hip .*-DCMAKE_HIP_ARCHITECTURES=gfx90a;gfx942$'
lacks toolchain

new_machine "both vendors' GPUs"
with_amd_gpus gfx942
with_rocm
mock cuda/bin/nvcc
mock bin/nvidia-smi '[[ $* == -L ]] && echo GPU 0 || echo 9.0'
run 0 script/run
shows '-DWEFT_BACKENDS=cuda .*-DWEFT_CUDA_ARCHITECTURES=90a$'
shows '^weft-profiler gemm .* --vs cublaslt$'
run 0 script/test
shows ';cuda;hip '

new_machine "Debian without ROCm"
with_apt
mock bin/micromamba
run 0 script/test
lacks '^(apt-get|micromamba) |;hip'
for mode in ci full; do
  # A cache from before the toolchain was there.
  mock "build/test-$mode/CMakeCache.txt"
  run 0 script/test "--$mode"
  shows "^micromamba create .*--prefix $machine/build/device-libs .*rocm-device-libs"
  shows '^apt-get .*install .*clang-22'
  shows ';hip .*--toolchain=.*/hip-debian/toolchain.cmake -DWEFT_DEVICE_LIBS=.*/build/device-libs'
  [[ ! -e $machine/build/test-$mode/CMakeCache.txt ]] || fail "the stale cache was kept"
done

# cannot_get_hip <cause>
cannot_get_hip() {
  run 0 script/test --ci
  shows "$1, so the HIP build is left out"
  shows '^ctest '
  lacks ';hip'
  run 1 WEFT_REQUIRE_ALL=1 script/test --ci
  shows "^error: .*$1"
  lacks '^ctest '
}

new_machine "warnings"
for mode in "" --ci --full; do
  run 0 script/test $mode
  shows "-DWEFT_WARNINGS_AS_ERRORS=$([[ -z $mode ]] && echo OFF || echo ON)"
done
run 0 script/run
lacks WARNINGS_AS_ERRORS

# answering <answer> <script>. It runs on a terminal, and not as root.
answering() {
  run 0 EUID=1000 "$(command -v script)" --quiet --return --command "$2" /dev/null <<<"$1"
}

new_machine "a terminal, and libraries to install"
with_apt
mock bin/c++ 'exit 1'
ln -s "$(command -v sh)" "$machine/bin/"
for command in script/run script/test; do
  answering n $command
  shows 'Install libcli11-dev .*libboost-context-dev.* with sudo apt-get\?'
  lacks '^sudo '
  answering y $command
  shows '^sudo .* install .*libcsv-dev'
done
run 0 EUID=1000 script/test </dev/null
shows '^sudo .* install '
lacks 'with sudo apt-get'

new_machine "no micromamba"
with_apt
cannot_get_hip 'could not be installed with micromamba'

new_machine "apt fails"
with_apt 'exit 100'
mock bin/micromamba
cannot_get_hip 'could not be installed with apt'

((failures == 0))
