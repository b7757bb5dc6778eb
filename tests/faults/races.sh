#!/usr/bin/env bash
# The C++ tests that use threads, under ThreadSanitizer. It sees Abseil's locks only if they are built
# with it, so they are rebuilt from Debian's source.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
cmake --preset races >/dev/null
cmake --build build-races --target riffle-tests
abseil=$PWD/build-races/abseil

if [[ ! -d $abseil/locks ]]; then
  mkdir -p "$abseil"/{lists/partial,sources}
  sed 's/^Types: deb$/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >"$abseil/sources/debian.sources"
  apt=(apt-get -qq -o Dir::Etc::SourceParts="$abseil/sources" -o Dir::State::Lists="$abseil/lists" -o Dir::Cache="$abseil")
  (cd "$abseil" && "${apt[@]}" update && "${apt[@]}" source abseil)
  cmake -S "$abseil"/abseil-*/ -B "$abseil/build" -G Ninja -DBUILD_SHARED_LIBS=ON -DCMAKE_CXX_STANDARD=14 \
    -DCMAKE_CXX_FLAGS="-O1 -g1 -fsanitize=thread" -DCMAKE_SKIP_RPATH=ON >/dev/null
  cmake --build "$abseil/build" --target synchronization
  install -D -t "$abseil/locks" "$abseil"/build/absl/{base,synchronization}/libabsl_*.so.*
fi

# On one core oneTBB has no workers, whose hand-overs the sanitizer could not see.
LD_LIBRARY_PATH=$abseil/locks TSAN_OPTIONS=ignore_noninstrumented_modules=1 \
  taskset -c 0 build-races/bin/riffle-tests --gtest_brief=1 --gtest_filter="${1:-Threads.*:Budget.*:Retries.*:*CppClient*/cpu*}"
