#!/usr/bin/env bash
# The image's compiler and libraries, in /opt/tools. They are conda-forge's, whose gRPC is current.
set -euo pipefail

apt-get update -qq
apt-get install -qq -y --no-install-recommends ca-certificates libcsv-dev librandom123-dev patchelf
micromamba create -q -y -p /opt/tools -c conda-forge 'libgrpc>=1.83' cli11 'cmake>=4.4' gxx_linux-64=16 \
  libhwy ninja nlohmann_json openssl pkg-config prometheus-cpp spdlog tbb-devel zlib

# conda-forge lacks these two, and its compiler does not look in /usr.
cp -r /usr/include/{csv.h,Random123} /opt/tools/include
cp -P /usr/lib/*/libcsv.so* /opt/tools/lib
