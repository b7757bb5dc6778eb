// A look at a segment's keys, for what would make them easy to sort.

#ifndef RIFFLE_ENGINE_CPU_SURVEY_H_
#define RIFFLE_ENGINE_CPU_SURVEY_H_

#include <cstdint>
#include <span>

#include "engine/numeric/key_order.h"

namespace riffle::engine::cpu {

struct Survey {
  uint64_t least = UINT64_MAX;
  uint64_t greatest = 0;
  bool in_order = true;
  bool in_reverse = true;  // With no ties.

  bool IsWithin(uint64_t range) const { return greatest - least < range; }
  bool IsEasy(uint64_t range) const { return in_order || in_reverse || IsWithin(range); }
};

// Stops as soon as the keys are not easy, which for most data is within the first few.
template <class Bits>
Survey SurveyWhileEasy(const KeyEncoder<Bits>& encode, std::span<const Bits> elements,
                       uint64_t range, int64_t grain);

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_SURVEY_H_
