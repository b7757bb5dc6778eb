#include "engine/cpu/keys.h"

#include <algorithm>

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/keys.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace riffle::engine::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// KeyEncoder::operator() on a vector of elements.
template <class Bits, class Tag>
HWY_INLINE hn::Vec<Tag> LoadKeys(Tag tag, const KeyEncoder<Bits>& encode, const Bits* elements) {
  hn::Vec<Tag> bits;
  if constexpr (sizeof(Bits) < 4) {
    bits = hn::PromoteTo(tag, hn::LoadU(hn::Rebind<Bits, Tag>(), elements));
  } else {
    bits = hn::LoadU(tag, elements);
  }
  const auto magnitude = hn::And(bits, hn::Set(tag, encode.magnitude_mask));
  const auto origin = hn::Set(tag, encode.origin);
  const auto rising =
      hn::Eq(hn::And(bits, hn::Set(tag, encode.sign_mask)), hn::Set(tag, encode.rising_sign));
  const auto key = hn::IfThenElse(rising, hn::Add(origin, magnitude), hn::Sub(origin, magnitude));
  return hn::IfThenElse(hn::Gt(magnitude, hn::Set(tag, encode.greatest)),
                        hn::Set(tag, encode.beyond_key),
                        hn::And(key, hn::Set(tag, KeyEncoder<Bits>::kAllBits)));
}

// With `group` 1 it stores every key.
template <class Bits, class Key = typename KeyEncoder<Bits>::Key>
void Reduce(const KeyEncoder<Bits> encode, const Bits* elements, int64_t count, int64_t group,
            Key* HWY_RESTRICT best) {
  const hn::ScalableTag<Key> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  int64_t i = 0;
  if (group == 1) {
    for (; i + lanes <= count; i += lanes) {
      hn::StoreU(LoadKeys(tag, encode, elements + i), tag, best + i);
    }
    for (; i < count; ++i) best[i] = encode(elements[i]);
  }
  while (i < count) {
    const int64_t end = std::min(i + group, count);
    auto least = hn::Set(tag, KeyEncoder<Bits>::kAllBits);
    for (; i + lanes <= end; i += lanes)
      least = hn::Min(least, LoadKeys(tag, encode, elements + i));
    Key key = hn::GetLane(hn::MinOfLanes(tag, least));
    for (; i < end; ++i) key = std::min(key, encode(elements[i]));
    *best++ = key;
  }
}

// Highway dispatches plain functions, not templates.
void ReduceAnyWidth(int width, const void* encode, const void* elements, int64_t count,
                    int64_t group, void* best) {
  WithUnsigned(width, [&]<class Bits>(Bits) HWY_ATTR {
    Reduce(*static_cast<const KeyEncoder<Bits>*>(encode), static_cast<const Bits*>(elements), count,
           group, static_cast<typename KeyEncoder<Bits>::Key*>(best));
  });
}

}  // namespace riffle::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace riffle::engine::cpu {

HWY_EXPORT(ReduceAnyWidth);

void ReduceKeys(int width, const void* encode, const void* elements, int64_t count, int64_t group,
                void* best) {
  HWY_DYNAMIC_DISPATCH(ReduceAnyWidth)(width, encode, elements, count, group, best);
}

}  // namespace riffle::engine::cpu
#endif
