#!/usr/bin/env bash
# In Debian roots with none of Riffle's dependencies: installs the wheel, then the Debian packages.
# Needs root, debootstrap and micromamba, which brings the compiler.
#
# usage: clean_root.sh [checkout]   with `checkout`, runs ./run demo and ./run test there instead
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source tests/support/clean_root.sh
system=$PWD/build/clean-root

rm -rf "$system"
make_root "$system"
share_package_sources "$system"
cp "$(command -v micromamba)" "$system/usr/local/bin"
git clone -q . "$system/src"
if [[ ${1:-} == checkout ]]; then
  inside "$system" bash -exc 'cd /src && ./run demo && ./run test'
else
  ./run wheel "$system/dist"
  ./run deb "$system/dist"
  inside "$system" bash -exc '
    install() { apt-get install -qq -y --no-install-recommends "$@" >/dev/null; }
    apt-get update -qq
    install python3-venv
    python3 -m venv /env
    /env/bin/pip install -q /dist/*.whl
    /env/bin/python /src/tests/install/main_job.py >/dev/null
    install /dist/riffle_*.deb
    seq 99 | riffle median - | grep -x 50
    install /dist/libriffle-dev_*.deb libc6-dev make
    root=/src && source /src/scripts/setup.sh && venv=/env && install_toolchain
    cmake -S /src/examples -B /example >/dev/null && cmake --build /example
    /example/topk | grep -x 104'
fi
echo "passed in a clean root"
