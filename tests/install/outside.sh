# shellcheck shell=bash disable=SC2034  # the tests use its variables
# Sourced by the tests here, whose argument is the build. It leaves them in an empty folder outside the checkout.
set -euo pipefail
build=$1
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset AUTOTUNE_DB AUTOTUNE_SHIPPED
export XDG_CACHE_HOME=$work XDG_DATA_HOME=$work
mapfile -t cuda < <(sed -En 's/^(CUDART_[A-Z_]*|CUDAToolkit_ROOT):/-D&/p' "$build/CMakeCache.txt")

# This prefix has the Fortran module, and a program that compiles a template and finds the shipped winners and its two
# libraries there.
check_program() {
  test -s "$1/include/autotune/autotune.f90"
  "$1/bin/autotune" compile --shape 64 --math fma --arch sm_80 --template direct --trials 1 | grep 'direct block_x'
  "$1/bin/autotune" query --shape 2048 --gpu H100 | grep "exact: race .* of $work/$1/"
  "$1/bin/autotune" run -- cat /proc/self/maps | grep "$work/$1/.*/libautotune_cublas.so"
  { "$1/bin/autotune" capture --kernel none --out none -- cat /proc/self/maps || true; } |
    grep "$work/$1/.*/libautotune_capture.so"
}

# This build of user.c reaches the library.
check_user() { "$1" | grep -x 'm is -1; it must not be negative'; }
