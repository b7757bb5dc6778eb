#!/usr/bin/env bash
# Follows the Dockerfile with no Docker: builds in one clean Debian root, and serves from another.
# Needs root, debootstrap and micromamba.
#
# usage: image.sh [CUDA_ARCHITECTURES]   with none, the target `cpu`
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source tests/support/clean_root.sh
tools=$PWD/build/image/tools
runtime=$PWD/build/image/runtime

if [[ ! -d $tools/opt/tools ]]; then
  make_root "$runtime"
  cp -a "$runtime" "$tools"
  share_package_sources "$tools"
  cp "$(command -v micromamba)" deploy/install-tools.sh "$tools/usr/local/bin"
  inside "$tools" install-tools.sh
fi
if (($#)); then inside "$tools" sh -c "$(sed -n 's/^RUN \(micromamba create\)/\1/p' deploy/Dockerfile)"; fi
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
