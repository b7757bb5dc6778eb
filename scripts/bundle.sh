#!/usr/bin/env bash
# Packs the built programs, their libraries and the tests. Run it as `./run bundle`.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/scripts/setup.sh"
cd "$root"

# The stable ABI needs CPython 3.12 to build on, which Debian 12 lacks.
find_python() {
  local candidate
  for candidate in "${RIFFLE_BUNDLE_PYTHON:-}" python3.12 "$HOME"/.pyenv/versions/3.12*/bin/python \
    "$root/build/python3.12/bin/python"; do
    "$candidate" -c 'import sys; assert sys.version_info >= (3, 12); print(sys.executable)' 2>/dev/null && return
  done
  if ! command -v micromamba >/dev/null; then
    say "the bundle needs CPython 3.12 with its headers; name one in \$RIFFLE_BUNDLE_PYTHON"
    return 1
  fi
  say "installing CPython 3.12 from conda-forge"
  micromamba create -q -y -p "$root/build/python3.12" -c conda-forge python=3.12 >&2
  echo "$root/build/python3.12/bin/python"
}

if [[ ! -f build/abi3/build.ninja ]]; then
  python=$(find_python)
  "$python" -m venv build/abi3/venv
  build/abi3/venv/bin/python -m pip install --quiet "$(grep ^nanobind scripts/requirements.txt)"
  cmake --preset default -B build/abi3 -DRIFFLE_PYTHON=ON -DRIFFLE_CUDA=OFF \
    -DPython_EXECUTABLE="$root/build/abi3/venv/bin/python"
fi
cmake --build build/abi3 --parallel "$(build_jobs)" --target _native

stage=build/bundle/riffle
rm -rf "$stage"
mkdir -p "$stage"/{bin,lib,python/riffle} dist
cp build/bin/* "$stage/bin"
tar -c --exclude=__pycache__ -C client/python riffle | tar -x -C "$stage/python"
cp build/abi3/python/riffle/_native.abi3.so "$stage/python/riffle"
ln -s ../../bin "$stage/python/riffle"
cp -r build/stubs deploy docs examples pyproject.toml README.md scripts/bundle/* "$stage"
tar -c --exclude='*.c[cu]' --exclude='*.h' --exclude=__pycache__ tests | tar -x -C "$stage"

# Every library but those that any Linux has, which must be the host's own.
binaries=("$stage"/bin/* "$stage"/python/riffle/*.so)
ldd "${binaries[@]}" | awk '$2 == "=>" { print $3 }' | sort -u |
  grep -vE '/lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so' | xargs cp -t "$stage/lib"
strip "${binaries[@]}"
if [[ -d build/lib ]]; then cp build/lib/* "$stage/lib"; fi
patchelf --set-rpath "\$ORIGIN" "$stage"/lib/*
patchelf --set-rpath "\$ORIGIN/../lib" "$stage"/bin/*
patchelf --set-rpath "\$ORIGIN/../../lib" "$stage"/python/riffle/*.so

tar -c -C build/bundle riffle | xz -T0 -3 >dist/riffle-bundle.tar.xz
say "wrote dist/riffle-bundle.tar.xz ($(du -h dist/riffle-bundle.tar.xz | cut -f1))"
