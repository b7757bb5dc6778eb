# shellcheck shell=bash
# Installs what is missing, on Debian or Ubuntu. Sourced with $root set.

venv=${root:?}/build/venv

say() { echo "riffle: $*" >&2; }

apt_as_root() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@" >/dev/null
}

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "not on Debian or Ubuntu, so assuming that the equivalents of these are installed: $*"
    return
  fi
  local installed package missing=()
  installed=$(dpkg-query -W -f '${db:Status-Status}:${Package}\n' "$@" 2>/dev/null || true)
  for package; do
    grep -qxF "installed:$package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing with apt-get: ${missing[*]}"
  apt_as_root update
  apt_as_root install -y --no-install-recommends "${missing[@]}"
}

install_python_packages() {
  cmp -s "$root/scripts/requirements.txt" "$venv/requirements.txt" && return
  say "installing Python packages into $venv"
  /usr/bin/python3 -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet -r "$root/scripts/requirements.txt" >&2
  cp "$root/scripts/requirements.txt" "$venv/requirements.txt"
}

# Programs that Debian lacks, as PROGRAM or PROGRAM=PACKAGE. Without them, their checks are skipped.
install_from_conda() {
  local wanted folder
  for wanted; do
    folder=$root/build/tools/${wanted%=*}
    PATH="$PATH:$folder/bin"
    if command -v "${wanted%=*}" >/dev/null || ! command -v micromamba >/dev/null; then continue; fi
    say "installing ${wanted#*=} from conda-forge"
    micromamba create -q -y -p "$folder" -c conda-forge "${wanted#*=}" >&2
  done
}

# Debian's packages of these would start services, so only their programs are unpacked.
unpack_programs() {
  local package folder=$root/build/tools/debian
  PATH="$PATH:$folder/usr/bin:$folder/usr/sbin"
  command -v dpkg-deb >/dev/null || return 0
  mkdir -p "$folder"
  for package; do
    [[ -d $folder/usr/share/doc/$package ]] && continue
    say "unpacking $package into $folder"
    apt_as_root update
    (cd "$folder" && apt-get download -qq "$package" && dpkg-deb -x "$package"_*.deb . && rm "$package"_*.deb) >&2
  done
}

is_at_least() { printf '%s\n' "$1" "$2" | sort --version-sort --check=quiet; }

# Where the system's are older. CMake is PyPI's, since conda-forge's would find the libraries that
# come with it before the system's.
install_toolchain() {
  local folder=$root/build/tools/toolchain program
  PATH="$folder/bin:$folder/python/cmake/data/bin:$PATH"
  if ! is_at_least 4.4 "$(cmake --version 2>/dev/null | awk 'NR == 1 { print $3 }')"; then
    say "installing CMake 4.4 into $folder"
    "$venv/bin/python" -m pip install --quiet --target "$folder/python" 'cmake==4.4.*' >&2
  fi
  is_at_least 16 "$("${CXX:-c++}" -dumpversion 2>/dev/null)" && return
  if [[ -n ${CXX:-} ]] || ! command -v micromamba >/dev/null; then
    say "GCC 16 is needed; install it, or unset \$CXX and install micromamba, which fetches it"
    return 1
  fi
  say "installing GCC 16 from conda-forge"
  micromamba create -q -y -p "$folder/gcc" -c conda-forge gxx_impl_linux-64=16 >&2
  # What it builds must use the system's headers and libraries, and none of its own.
  rm "$folder"/gcc/lib/gcc/*/*/specs
  mkdir -p "$folder/bin"
  for program in cc c++; do
    printf '#!/bin/sh\nexec "%s" %s "$@"\n' "$folder/gcc/bin/x86_64-conda-linux-gnu-$program" \
      "--sysroot=/ -idirafter /usr/include/x86_64-linux-gnu -B/usr/lib/x86_64-linux-gnu -static-libstdc++" \
      >"$folder/bin/$program"
    chmod +x "$folder/bin/$program"
  done
}

set_up() {
  install_packages ca-certificates ccache g++ ninja-build pkg-config \
    libabsl-dev libc-ares-dev libcli11-dev libcsv-dev libgrpc++-dev libhwy-dev libprotobuf-dev \
    libre2-dev librandom123-dev libspdlog-dev libssl-dev libtbb-dev nlohmann-json3-dev \
    protobuf-compiler protobuf-compiler-grpc zlib1g-dev libgmock-dev libgtest-dev \
    librapidcheck-dev prometheus-cpp-dev python3-dev python3-venv
  install_python_packages
  install_toolchain
  # The toolkit's usual place is often not on the PATH.
  PATH="$PATH:/usr/local/cuda/bin"
}

# A core each, while each compiler has 2 GiB.
build_jobs() {
  awk -v cores="$(nproc)" '/MemTotal/ { jobs = int($2 / 2^21) + 1; print jobs < cores ? jobs : cores }' /proc/meminfo
}
