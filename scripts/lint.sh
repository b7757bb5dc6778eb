#!/usr/bin/env bash
# Formatters, linters and the type checker. Run it as `./run lint`; --fix reformats first.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

files() { git ls-files --cached --others --exclude-standard -- "$@"; }
mapfile -t cpp_files < <(files '*.cc' '*.h' '*.cu' '*.cuh')

if [[ ${1:-} == --fix ]]; then
  clang-format-22 -i "${cpp_files[@]}"
  ruff check --quiet --fix-only .
  ruff format --quiet .
  buf format --write proto
fi

clang-format-22 --dry-run --Werror "${cpp_files[@]}"
ruff format --check --quiet .
ruff check --quiet .
mypy
buf format --diff --exit-code proto
buf lint proto
files run .ci/run '*.sh' 'scripts/bundle/*' | xargs shellcheck --external-sources
tests/deploy/lint.sh

# The build's own commands for C++. Those for CUDA are nvcc's, so clang gets plain ones; and
# without the toolkit, nothing that includes it can be read.
tidy() { xargs --no-run-if-empty -P "$(nproc)" -I {} clang-tidy-22 --quiet {} "$@"; }
includes=(-std=c++20 -I . -I proto/include)
python - <<'PYTHON' | tidy -p build --extra-arg=-Wno-ignored-optimization-argument
import json, re
for unit in json.load(open("build/compile_commands.json")):
    if not re.search(r"/generated/|nanobind|\.cu$", unit["file"]):
        print(unit["file"])
PYTHON
files engine/cuda/absent.cc | tidy -- "${includes[@]}"
if grep -qx 'RIFFLE_CUDA:BOOL=ON' build/CMakeCache.txt; then
  toolkit=$(sed -n 's|^set(CMAKE_CUDA_COMPILER_TOOLKIT_ROOT "\(.*\)")$|\1|p' build/CMakeFiles/*/CMakeCUDACompiler.cmake)
  files '*.cu' | tidy -- "${includes[@]}" -include scripts/clang_cuda.h -x cuda --cuda-path="$toolkit" --cuda-host-only \
    -nocudalib -Wno-unknown-cuda-version -isystem "$toolkit/include/cccl"
fi
echo "lint passed"
