#!/usr/bin/env bash
# Builds /opt/riffle: the two programs, and every library that they need but the C library.
#
# usage: build.sh [CUDA_ARCHITECTURES]
set -euo pipefail

if (($#)); then
  export CUDACXX=/opt/cuda/bin/nvcc CUDAHOSTCXX=/opt/cuda/bin/x86_64-conda-linux-gnu-g++
fi
micromamba run -p /opt/tools cmake -S "$(dirname "$0")/.." -B /tmp/build -G Ninja \
  -DCMAKE_PREFIX_PATH=/opt/tools \
  -DRIFFLE_CUDA="${1:+ON}" -DCMAKE_CUDA_ARCHITECTURES="${1:-}"
micromamba run -p /opt/tools cmake --build /tmp/build --parallel "$(nproc)"

mkdir -p /opt/riffle/{bin,lib}
cp /tmp/build/bin/* /opt/riffle/bin
ldd /opt/riffle/bin/* | awk '$3 ~ "^/opt/tools/" { print $3 }' | sort -u | xargs cp -t /opt/riffle/lib
patchelf --set-rpath "\$ORIGIN/../lib" /opt/riffle/{bin,lib}/*
