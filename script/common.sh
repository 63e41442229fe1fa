# shellcheck shell=bash
# What the scripts share: finding or getting tools, and building. Nothing here uses the network unless something is
# missing. WEFT_BUILD_DIR moves build/, and CMAKE_BUILD_PARALLEL_LEVEL sets the number of jobs.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_root=$(realpath -m "${WEFT_BUILD_DIR:-$root/build}")
tools=$build_root/tools
oldest_cuda=$build_root/cuda-12.4
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
PATH=$tools/bin:$PATH:${CUDA_HOME:-/usr/local/cuda}/bin

say() { printf '%s\n' "$*" >&2; }

die() {
  say "error: $*"
  exit 1
}

has() { command -v "$1" >/dev/null; }

has_header() { "${CXX:-c++}" -E -x c++ - <<<"#if !__has_include(<$1>)"$'\n#error\n#endif' &>/dev/null; }

has_nvidia_gpu() { [[ $(nvidia-smi -L 2>/dev/null) == GPU* ]]; }

# Only a person at a terminal is asked.
may_use_sudo() {
  local answer=y question="Install $* with sudo apt-get? [y/N] "
  if [[ -t 0 ]]; then
    read -r -p "$question" answer || answer=n
  elif [[ -t 2 ]]; then
    read -r -p "$question" answer </dev/tty || answer=n
  fi
  [[ $answer == [yY]* ]]
}

# Fails if this is not Debian or Ubuntu, or if it cannot or may not become root.
apt_install() {
  has apt-get || return 1
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  if ((EUID != 0)); then
    has sudo && may_use_sudo "$@" || return 1
    apt=(sudo "${apt[@]}")
  fi
  say "Installing $*"
  if [[ -z ${apt_is_updated:-} ]]; then
    # One unreachable source must not stop an install from the others.
    "${apt[@]}" update >&2 || true
    apt_is_updated=1
  fi
  "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

# need_program <program> <Debian package>
need_program() { has "$1" || apt_install "$2" || die "$1 is missing. Install it ($2 on Debian) and try again."; }

declare -A header_of=([libcli11-dev]=CLI/CLI.hpp [nlohmann-json3-dev]=nlohmann/json.hpp [libcsv-dev]=csv.h
  [libbenchmark-dev]=benchmark/benchmark.h [libboost-context-dev]=boost/context/fiber.hpp [libgmock-dev]=gmock/gmock.h)
profiler_libraries=(libcli11-dev nlohmann-json3-dev libcsv-dev)
emulator_libraries=(libboost-context-dev)
# shellcheck disable=SC2034  # The scripts use it.
all_libraries=("${profiler_libraries[@]}" "${emulator_libraries[@]}" libgmock-dev libbenchmark-dev)

# want_libraries <Debian package>... Where that fails, CMake looks further and then says what to do.
want_libraries() {
  local package missing=()
  for package in "$@"; do has_header "${header_of[$package]}" || missing+=("$package"); done
  ((${#missing[@]} == 0)) || apt_install "${missing[@]}" || true
}

# Into a virtual environment in the build folder.
pip_install() {
  if [[ ! -x $tools/bin/pip ]]; then
    need_program python3 python3
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv || true
    python3 -m venv "$tools"
  fi
  say "Installing $* into $tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check "$@" >&2
  hash -r
}

need_build_tools() {
  need_program "${CXX:-c++}" g++
  has cmake || apt_install cmake || true
  local version
  version=$(cmake --version 2>/dev/null | awk 'NR == 1 { print $3 }') || true
  printf '3.25\n%s\n' "$version" | sort --check=quiet --version-sort || pip_install 'cmake>=3.25'
  has ninja || has make || apt_install ninja-build || pip_install ninja
}

# Small installations of the CUDA toolkit leave these two out.
need_disassembler() {
  need_program python3 python3
  has cuobjdump && has nvdisasm && return
  pip_install 'nvidia-cuda-cuobjdump==13.*' 'nvidia-cuda-nvdisasm==13.*'
  ln -sf "$tools"/lib/python3*/site-packages/nvidia/cu13/bin/{cuobjdump,nvdisasm} "$tools/bin/"
}

# Into the build folder. Fails if it cannot be had.
get_oldest_cuda() {
  [[ ! -x $oldest_cuda/bin/nvcc ]] || return 0
  has micromamba || return 1
  say "Installing CUDA 12.4's compiler into $oldest_cuda"
  micromamba create --yes --quiet --prefix "$oldest_cuda" --channel conda-forge --no-deps \
    cuda-{nvcc-tools,nvcc-impl,nvvm-tools,nvvm-impl,crt-tools}=12.4 \
    cuda-{nvcc-dev,crt-dev,cudart-dev,cudart-static,cccl}_linux-64=12.4 >&2
}

# go_on_without <cause> <consequence>. CI sets WEFT_REQUIRE_ALL, under which a check may not be left out.
go_on_without() {
  [[ ${WEFT_REQUIRE_ALL:-0} == 0 ]] || die "$1, and WEFT_REQUIRE_ALL is set."
  say "$1, so $2."
}

# As WEFT_CUDA_ARCHITECTURES spells them, for the GPUs in this machine.
nvidia_architectures() {
  nvidia-smi --query-gpu=compute_cap --format=csv,noheader | tr -d '. ' | sed 's/^90$/90a/' | sort -u | paste -sd ';'
}

# configure <folder> <CMake arguments>...
configure() {
  local folder=$1 output wants_toolchain=no had_toolchain=no
  shift
  # CMake heeds a toolchain file, or the lack of one, only when it starts a cache.
  if [[ -n ${CMAKE_TOOLCHAIN_FILE:-} || $* == *--toolchain=* ]]; then wants_toolchain=yes; fi
  if grep -qs ^CMAKE_TOOLCHAIN_FILE: "$folder/CMakeCache.txt"; then had_toolchain=yes; fi
  [[ $wants_toolchain == "$had_toolchain" ]] || rm -rf "$folder/CMakeCache.txt" "$folder/CMakeFiles"
  if [[ ! -e $folder/CMakeCache.txt ]] && has ninja; then set -- -G Ninja "$@"; fi
  output=$(cmake -S "$root" -B "$folder" "$@" 2>&1) || die "CMake failed:"$'\n'"$output"
}

# build <folder> [arguments of cmake --build]...
build() { cmake --build "$@" --parallel "$jobs" >&2; }
