#!/usr/bin/env bash
# Follows the Dockerfile with no Docker: builds in one clean Debian root, and serves from another.
# Needs root, debootstrap and micromamba.
#
# usage: image.sh [CUDA_ARCHITECTURES]   with none, the target `cpu`
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
tools=$PWD/build/image/tools
runtime=$PWD/build/image/runtime

# In namespaces of its own, so that its mounts and processes end with it.
inside() {
  unshare --mount --pid --fork --kill-child --mount-proc="$1/proc" chroot "$@"
}

if [[ ! -d $tools/opt/tools ]]; then
  mkdir -p build/image
  debootstrap --variant=minbase bookworm "$runtime" >/dev/null
  cp -a "$runtime" "$tools"
  # However this host reaches its packages.
  for path in /etc/{hosts,resolv.conf,apt/apt.conf.d,ssl/certs,conda} /usr/local/share/ca-certificates; do
    if [[ -e $path ]]; then cp -rL --parents "$path" "$tools"; fi
  done
  cp "$(command -v micromamba)" deploy/install-tools.sh "$tools/usr/local/bin"
  inside "$tools" install-tools.sh
fi
if (($#)); then inside "$tools" sh -c "$(sed -n 's/^RUN \(micromamba install\)/\1/p' deploy/Dockerfile)"; fi
mkdir -p "$tools/src"
grep '^!' deploy/Dockerfile.dockerignore | cut -c2- | xargs git ls-files | xargs cp -p --parents -t "$tools/src"
rm -rf "$tools/opt/riffle" "$runtime/opt/riffle"
inside "$tools" /src/deploy/build.sh "$@"

cp -a "$tools/opt/riffle" "$runtime/opt"
inside "$runtime" sh -c "$(sed -n 's/^RUN \(install\)/\1/p' deploy/Dockerfile)"
mapfile -t variables < <(sed -n '/AS runtime/,/AS gpu/s/^ENV //p' deploy/Dockerfile)
health=$(sed -n 's/^HEALTHCHECK.*CMD //p' deploy/Dockerfile | tr -d '[]",')
inside "$runtime" setpriv --reuid=10001 --regid=10001 --clear-groups env -i "${variables[@]}" bash -exc "
  if riffle-server; then exit 1; fi
  riffle-server --listen 127.0.0.1:0,unix:/run/riffle/riffle.sock &
  $health
  test \"\$(seq 1000000 | riffle median - --server unix:/run/riffle/riffle.sock | tail -1)\" = 500000.5
  kill \$! && wait \$!"
echo "the image's steps passed"
