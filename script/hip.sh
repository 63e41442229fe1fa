# shellcheck shell=bash
# Finding AMD's GPUs and a HIP toolchain. ROCM_PATH says where ROCm is.
# shellcheck disable=SC2034,SC2154  # It is sourced after common.sh, and shares variables with the scripts.

PATH=$PATH:${ROCM_PATH:-/opt/rocm}/bin
debian_hip=$root/cmake/hip-debian
device_libs=${WEFT_DEVICE_LIBS:-$build_root/device-libs}

# As CMAKE_HIP_ARCHITECTURES spells them, for those of this machine's GPUs that Weft runs on.
amd_architectures() {
  rocm_agent_enumerator 2>/dev/null | grep -Eo '^gfx(90a|942|950)' | sort -u | paste -sd ';' || true
}

has_amd_gpu() { [[ -n $(amd_architectures) ]]; }

# CMake looks for the compiler in the same two ways.
has_rocm() { [[ -n ${HIPCXX:-} ]] || { has hipconfig && [[ -x $(hipconfig --hipclangpath)/clang++ ]]; }; }

get_debian_hip_headers() { has_header hip/hip_runtime.h || apt_install libamdhip64-dev; }

get_debian_hip_compiler() {
  has clang++-22 && has ld.lld-22 && has llvm-objdump-22 && has clang-offload-bundler-22 && return
  apt_install clang-22 lld-22 llvm-22 clang-tools-22
}

get_device_libs() {
  [[ ! -e $device_libs/lib/amdgcn/bitcode/ocml.bc ]] || return 0
  has micromamba || return 1
  say "Installing rocm-device-libs into $device_libs"
  micromamba create --yes --quiet --prefix "$device_libs" --channel conda-forge --no-deps rocm-device-libs=6.4.3 >&2
}

# The toolchain of cmake/hip-debian. If a part cannot be had, it says which and fails. The smallest comes first.
get_debian_hip() {
  local missing
  if ! get_device_libs; then
    missing="rocm-device-libs could not be installed with micromamba"
  elif ! get_debian_hip_headers || ! get_debian_hip_compiler; then
    missing="libamdhip64-dev and LLVM 22 could not be installed with apt"
  else
    return 0
  fi
  go_on_without "There is no ROCm here and $missing" "the HIP build is left out"
  return 1
}
