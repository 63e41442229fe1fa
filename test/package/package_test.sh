#!/usr/bin/env bash
# Builds clients outside the checkout:
# package_test.sh <package|git|subdirectory|readme|example> <Weft's build folder> [CUDA architecture] [nvcc]
set -euo pipefail
way=$1 build=$2
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -r "$root/test/package/client" "$root/client_example/find_package" .

install_and_move() {
  cmake --install "$build" --prefix "$scratch/first" >/dev/null
  mv first moved
  if grep -rlF -e "$root" -e "$scratch" moved; then exit 1; fi
}

# build_client <CMake arguments>...
build_client() {
  cmake -S client -B built -DWAY="$way" "$@"
  cmake --build built | tee log
  # Nothing of Weft's own is built.
  [[ $(grep -c 'Building\|Linking' log) == 3 ]]
  built/client
}

case $way in
  package)
    install_and_move
    if cmake -S client -B too_new -DWAY=package -DVERSION=99 -DCMAKE_PREFIX_PATH="$scratch/moved" &>/dev/null; then exit 1; fi
    build_client -DVERSION=0.1 -DCMAKE_PREFIX_PATH="$scratch/moved"
    ;;
  git)
    git init --quiet --initial-branch=main origin
    cp -r "$root"/{CMakeLists.txt,cmake,example,include,profiler,support,test} origin
    git -C origin add --all
    git -C origin -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit --quiet --message=Weft
    build_client -DSOURCE="file://$scratch/origin"
    ;;
  subdirectory) build_client -DSOURCE="$root" ;;
  readme)
    awk '/^```/ && inside { exit } inside; /^```cpp/ { inside = 1 }' "$root/README.md" >app.cu
    "${4:-nvcc}" -std=c++20 -I"$root/include" -gencode="arch=compute_$3,code=sm_$3" app.cu
    [[ $(nvidia-smi -L 2>/dev/null) == GPU* ]] || exit 77
    [[ $(./a.out) == 512 ]]
    ;;
  example)
    install_and_move
    cmake -S find_package -B built -DCMAKE_PREFIX_PATH="$scratch/moved" -DARCHITECTURE="$3"
    cmake --build built
    built/pick_the_best
    ;;
esac
