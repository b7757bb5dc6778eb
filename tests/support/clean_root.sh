# shellcheck shell=bash
# Bare Debian 12 systems in folders. Needs root and debootstrap.

make_root() {
  mkdir -p "$1"
  debootstrap --variant=minbase bookworm "$1" >/dev/null
}

# However this host reaches its packages.
share_package_sources() {
  local path
  for path in /etc/{hosts,resolv.conf,apt/apt.conf.d,ssl/certs,conda,pip.conf} /usr/local/share/ca-certificates; do
    if [[ -e $path ]]; then cp -rL --parents "$path" "$1"; fi
  done
}

# In namespaces of its own, so that its mounts and processes end with it.
inside() {
  # shellcheck disable=SC2016
  PATH=/usr/local/bin:/usr/sbin:/usr/bin unshare --mount --pid --fork --kill-child sh -ec '
    mount --bind "$0" "$0"
    mount -t proc proc "$0/proc"
    mount --rbind /dev "$0/dev"
    mount --rbind /sys "$0/sys"
    exec chroot "$0" "$@"' "$@"
}
