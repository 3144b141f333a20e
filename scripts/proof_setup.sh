# shellcheck shell=bash
# Builds the proof's programs into $build, unless AUTOTUNE_BUILD names a folder that has them, and makes a temporary
# $folder. Sourced by the scripts that run them.

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
build=${AUTOTUNE_BUILD:-$root/build/dev}
if [[ -z ${AUTOTUNE_BUILD:-} ]]; then
  need_packages "${build_packages[@]}" libgmock-dev libgtest-dev
  toolkit=$(need_toolkit crt)
  configure dev "$toolkit"
  cmake --build "$build" --target prove autotune_program >&2
fi
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
