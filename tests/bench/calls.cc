// Small calls from many C++ threads: riffle-bench-calls ADDRESS CALLERS SECONDS prints calls a
// second.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <iostream>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "riffle/client.h"

int main(int argc, char** argv) {
  constexpr int kLength = 1024;
  constexpr int kK = 100;
  int callers = 0;
  double seconds = 0;
  if (argc != 4 || !absl::SimpleAtoi(argv[2], &callers) || !absl::SimpleAtod(argv[3], &seconds)) {
    std::cerr << "usage: riffle-bench-calls ADDRESS CALLERS SECONDS\n";
    return 2;
  }
  std::vector<float> scores(kLength);
  std::iota(scores.begin(), scores.end(), 0.0F);
  std::ranges::shuffle(scores, std::mt19937(std::random_device()()));

  const absl::StatusOr<riffle::Client> client = riffle::Connect(argv[1]);
  std::atomic<int64_t> calls = 0;
  std::atomic<bool> wrong = !client.ok();
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  std::vector<std::jthread> threads(callers);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (; !wrong && std::chrono::steady_clock::now() < end; ++calls) {
        const auto best = client->TopK(riffle::Tensor::View(scores), {.k = kK});
        if (!best.ok() || scores[best->indices.values<int64_t>().back()] != kLength - kK)
          wrong = true;
      }
    });
  }
  threads.clear();
  std::cout << static_cast<double>(calls) / seconds << '\n';
  return wrong ? 1 : 0;
}
