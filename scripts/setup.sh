# shellcheck shell=bash
# Installs what is missing, on Debian or Ubuntu. Sourced with $root set.

venv=${root:?}/build/venv

say() { echo "riffle: $*" >&2; }

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "not on Debian or Ubuntu, so assuming that the equivalents of these are installed: $*"
    return
  fi
  local installed package missing=() as_root=()
  installed=$(dpkg-query -W -f '${db:Status-Status}:${Package}\n' "$@" 2>/dev/null || true)
  for package; do
    grep -qxF "installed:$package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing with apt-get: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

install_python_packages() {
  cmp -s "$root/scripts/requirements.txt" "$venv/requirements.txt" && return
  say "installing Python packages into $venv"
  /usr/bin/python3 -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet -r "$root/scripts/requirements.txt" >&2
  cp "$root/scripts/requirements.txt" "$venv/requirements.txt"
}

# Debian has none. Without it, the tests that use it are skipped.
install_grpcurl() {
  if command -v grpcurl >/dev/null || [[ -x $root/build/tools/bin/grpcurl ]]; then return; fi
  command -v micromamba >/dev/null || return 0
  say "installing grpcurl from conda-forge"
  micromamba create -q -y -p "$root/build/tools" -c conda-forge grpcurl >&2
}

set_up() {
  install_packages ca-certificates ccache cmake g++ ninja-build pkg-config \
    libabsl-dev libc-ares-dev libcli11-dev libcsv-dev libgrpc++-dev libhwy-dev libprotobuf-dev \
    libre2-dev librandom123-dev libspdlog-dev libssl-dev libtbb-dev nlohmann-json3-dev \
    protobuf-compiler protobuf-compiler-grpc zlib1g-dev libgmock-dev libgtest-dev \
    librapidcheck-dev python3-dev python3-venv
  install_python_packages
  # The toolkit's usual place is often not on the PATH.
  PATH="$PATH:/usr/local/cuda/bin"
}

# A core each, while each compiler has 2 GiB.
build_jobs() {
  awk -v cores="$(nproc)" '/MemTotal/ { jobs = int($2 / 2^21) + 1; print jobs < cores ? jobs : cores }' /proc/meminfo
}
