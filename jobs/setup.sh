#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing, then builds build/bin/gyrus.
#
# Usage: jobs/setup.sh [--tests] [--linters] [--packages-only]
#   --tests          also what the tests need; builds them, with warnings as errors
#   --linters        also the formatter and linters of .ci/run
#   --packages-only  builds nothing
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

packages=(
  g++ cmake ninja-build ccache pkgconf git
  openmpi-bin libopenmpi-dev libpetsc-real-dev libhdf5-openmpi-dev
  libopenblas-dev liblapacke-dev libeigen3-dev libhwy-dev librandom123-dev
  libboost-dev libboost-program-options-dev libfmt-dev libtomlplusplus-dev nlohmann-json3-dev
  libxxhash-dev libisal-dev zlib1g-dev libnifti2-dev libcsv-dev libfast-float-dev
  libexpat1-dev libgiftiio-dev libcifti-dev libmatio-dev libzip-dev
  libavformat-dev libavcodec-dev libswscale-dev libswresample-dev
)
options=()
target=gyrus
arguments="$*"
packages_only=false
for argument; do
  case $argument in
    --tests)
      packages+=(libgtest-dev libgmock-dev librapidcheck-dev python3-venv munge slurm-wlm)
      options=(-DGYRUS_TESTS=ON -DGYRUS_WERROR=ON)
      target=all
      ;;
    --linters) packages+=(clang-format clang-tidy-22 shellcheck) ;;
    --packages-only) packages_only=true ;;
    *)
      echo "Usage: jobs/setup.sh [--tests] [--linters] [--packages-only]" >&2
      exit 2
      ;;
  esac
done

is_installed() {
  dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

as_root() {
  if [[ $(id -u) == 0 ]]; then "$@"; else sudo -n "$@"; fi
}

apt_install() {
  as_root apt-get update
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@"
}

# The tests start a private Slurm, so the system's daemons must start neither now nor at boot.
apt_install_without() (
  read -ra daemons <<<"$1"
  policy=/usr/sbin/policy-rc.d
  if [[ ! -e $policy ]]; then
    trap 'as_root rm -f $policy' EXIT
    printf '#!/bin/sh\nexit 101\n' | as_root tee $policy >/dev/null
    as_root chmod +x $policy
  fi
  apt_install "${@:2}"
  if [[ -d /run/systemd/system ]]; then as_root systemctl disable "${daemons[@]}"; fi
)

install_missing() {
  local name missing=() daemons=()
  for name in "${packages[@]}"; do is_installed "$name" || missing+=("$name"); done
  ((${#missing[@]} > 0)) || return 0
  if [[ " ${missing[*]} " =~ \ (munge|slurm-wlm)\  ]]; then
    for name in munge slurmctld slurmd; do is_installed $name || daemons+=("$name"); done
  fi

  if ! as_root true 2>/dev/null; then
    echo "Packages are missing, and installing them needs root. Run this, then try again:"
    if ((${#daemons[@]} > 0)); then
      printf '  sudo %q %s --packages-only\n' "$PWD/jobs/setup.sh" "$arguments"
    else
      echo "  sudo apt-get update && sudo apt-get install --no-install-recommends ${missing[*]}"
    fi
    exit 1
  fi >&2
  if ((${#daemons[@]} > 0)); then
    apt_install_without "${daemons[*]}" "${missing[@]}"
  else
    apt_install "${missing[@]}"
  fi
}

# One job a core, but a compiler that reads Eigen takes up to 1.5 GB.
build_jobs() {
  local bytes limit file
  bytes=$(($(awk '/^MemAvailable/ { print $2 }' /proc/meminfo) * 1024))
  for file in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
    limit=$(cat $file 2>/dev/null) || continue
    if [[ $limit != max ]] && ((limit < bytes)); then bytes=$limit; fi
  done
  local jobs=$((bytes / 1500000000)) cores
  cores=$(env -u OMP_NUM_THREADS nproc)
  echo $((jobs < 1 ? 1 : jobs < cores ? jobs : cores))
}

if command -v apt-get >/dev/null; then
  install_missing
else
  echo "Without apt-get, install the equivalents of these yourself: ${packages[*]}" >&2
fi
if ! $packages_only; then
  # Unlike -G, the variable yields to the generator of an existing build folder.
  CMAKE_GENERATOR=Ninja cmake -S . -B build "${options[@]}"
  cmake --build build --target $target --parallel "$(build_jobs)"
fi
