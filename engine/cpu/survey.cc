#include "engine/cpu/survey.h"

#include <algorithm>
#include <atomic>

#include "absl/synchronization/mutex.h"
#include "engine/cpu/parallel.h"
#include "engine/cpu/vectorised.h"

namespace riffle::engine::cpu {
namespace {

constexpr int64_t kFirstLook = 33;
constexpr int64_t kBlock = 4096;

Survey Joined(const Survey& a, const Survey& b) {
  return {std::min(a.least, b.least), std::max(a.greatest, b.greatest), a.in_order && b.in_order,
          a.in_reverse && b.in_reverse};
}

template <class Bits>
RIFFLE_VECTORISED Survey SurveyOf(const KeyEncoder<Bits> encode, const Bits* elements,
                                  int64_t count) {
  auto least = encode(elements[0]);
  auto greatest = least;
  decltype(least) falls = 0;
  for (int64_t i = 1; i < count; ++i) {
    const auto key = encode(elements[i]);
    least = std::min(least, key);
    greatest = std::max(greatest, key);
    falls += key < encode(elements[i - 1]);
  }
  return {least, greatest, falls == 0, static_cast<int64_t>(falls) == count - 1};
}

}  // namespace

template <class Bits>
Survey SurveyWhileEasy(const KeyEncoder<Bits>& encode, std::span<const Bits> elements,
                       uint64_t range, int64_t grain) {
  Survey whole = SurveyOf(encode, elements.data(), std::min(kFirstLook, std::ssize(elements)));
  if (!whole.IsEasy(range)) return whole;
  absl::Mutex mutex;
  std::atomic<bool> is_hard = false;
  // Blocks overlap by an element, so that every pair of neighbours is compared.
  ParallelFor(std::ssize(elements) - 1, grain, [&](int64_t first, int64_t end) {
    Survey mine;
    for (; first < end && !is_hard; first += kBlock) {
      mine = Joined(mine, SurveyOf(encode, &elements[first], std::min(kBlock, end - first) + 1));
      if (!mine.IsEasy(range)) is_hard = true;
    }
    const absl::MutexLock lock(&mutex);
    whole = Joined(whole, mine);
  });
  return whole;
}

template Survey SurveyWhileEasy(const KeyEncoder<uint8_t>&, std::span<const uint8_t>, uint64_t,
                                int64_t);
template Survey SurveyWhileEasy(const KeyEncoder<uint16_t>&, std::span<const uint16_t>, uint64_t,
                                int64_t);
template Survey SurveyWhileEasy(const KeyEncoder<uint32_t>&, std::span<const uint32_t>, uint64_t,
                                int64_t);
template Survey SurveyWhileEasy(const KeyEncoder<uint64_t>&, std::span<const uint64_t>, uint64_t,
                                int64_t);

}  // namespace riffle::engine::cpu
