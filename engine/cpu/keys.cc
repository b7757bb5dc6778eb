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

template <class Bits, class Key = typename KeyEncoder<Bits>::Key>
bool Encode(const KeyEncoder<Bits> encode, const Bits* elements, int64_t count,
            Key* HWY_RESTRICT keys) {
  const hn::ScalableTag<Key> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  auto seen = hn::FirstN(tag, 0);
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto key = LoadKeys(tag, encode, elements + i);
    hn::StoreU(key, tag, keys + i);
    seen = hn::Or(seen, hn::Or(hn::Eq(key, hn::Set(tag, encode.sign_mask)),
                               hn::Eq(key, hn::Set(tag, encode.beyond_key))));
  }
  bool ambiguous = encode.IsAmbiguous(encode.beyond_key) && !hn::AllFalse(tag, seen);
  for (; i < count; ++i) {
    keys[i] = encode(elements[i]);
    ambiguous |= encode.IsAmbiguous(keys[i]);
  }
  return ambiguous;
}

template <class Bits, class Key = typename KeyEncoder<Bits>::Key>
void BestOfGroups(const KeyEncoder<Bits> encode, const Bits* elements, int64_t count, int64_t group,
                  Key* HWY_RESTRICT best) {
  const hn::ScalableTag<Key> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  for (int64_t i = 0; i < count;) {
    const int64_t end = std::min(i + group, count);
    auto least = hn::Set(tag, KeyEncoder<Bits>::kAllBits);
    for (; i + lanes <= end; i += lanes)
      least = hn::Min(least, LoadKeys(tag, encode, elements + i));
    Key key = hn::GetLane(hn::MinOfLanes(tag, least));
    for (; i < end; ++i) key = std::min(key, encode(elements[i]));
    *best++ = key;
  }
}

// KeyEncoder::Decode on vectors.
template <class Bits, class Key = typename KeyEncoder<Bits>::Key>
void Decode(const KeyEncoder<Bits> encode, const Key* keys, int64_t count, Bits* elements) {
  int64_t i = 0;
  if constexpr (sizeof(Bits) == sizeof(Key)) {
    const hn::ScalableTag<Key> tag;
    const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
    const auto origin = hn::Set(tag, encode.origin);
    const auto always_falling =
        hn::FirstN(tag, encode.sign_mask == 0 && encode.rising_sign != 0 ? lanes : 0);
    for (; i + lanes <= count; i += lanes) {
      const auto key = hn::LoadU(tag, keys + i);
      const auto falling = hn::Or(always_falling, hn::Lt(key, hn::Set(tag, encode.sign_mask)));
      hn::StoreU(
          hn::IfThenElse(
              falling,
              hn::Or(hn::Sub(origin, key), hn::Set(tag, ~encode.rising_sign & encode.sign_mask)),
              hn::Or(hn::Sub(key, origin), hn::Set(tag, encode.rising_sign & encode.sign_mask))),
          tag, elements + i);
    }
  }
  for (; i < count; ++i) elements[i] = encode.Decode(keys[i]);
}

template <class Word>
int64_t SplitAround(Word pivot, const Word* words, int64_t count, Word* HWY_RESTRICT lesser,
                    Word* HWY_RESTRICT others) {
  const hn::ScalableTag<Word> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  int64_t below = 0;
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto vector = hn::LoadU(tag, words + i);
    const auto is_below = hn::Lt(vector, hn::Set(tag, pivot));
    // Compressing straight to memory is very slow on some processors.
    hn::StoreU(hn::Compress(vector, is_below), tag, lesser + below);
    hn::StoreU(hn::CompressNot(vector, is_below), tag, others + i - below);
    below += static_cast<int64_t>(hn::CountTrue(tag, is_below));
  }
  return below + SplitOneByOne(std::span(words + i, words + count), pivot, lesser + below,
                               others + i - below);
}

template <class Key>
int64_t Sift(const Key* keys, int64_t count, KeyBracket<Key, int64_t>& bracket,
             Key* HWY_RESTRICT inside) {
  const hn::ScalableTag<Key> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  const auto low = hn::Set(tag, bracket.low);
  const auto high = hn::Set(tag, bracket.high);
  KeyBracket<Key, int64_t> found{bracket.low, bracket.high};
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto key = hn::LoadU(tag, keys + i);
    const auto between = hn::And(hn::Lt(low, key), hn::Lt(key, high));
    hn::StoreU(hn::Compress(key, between), tag, inside + found.kept);
    found.kept += static_cast<int64_t>(hn::CountTrue(tag, between));
    found.below += static_cast<int64_t>(hn::CountTrue(tag, hn::Lt(key, low)));
    found.at_low += static_cast<int64_t>(hn::CountTrue(tag, hn::Eq(key, low)));
    found.at_high += static_cast<int64_t>(hn::CountTrue(tag, hn::Eq(key, high)));
  }
  for (; i < count; ++i) {
    inside[found.kept] = keys[i];
    found.kept += found.low < keys[i] && keys[i] < found.high;
    found.below += keys[i] < found.low;
    found.at_low += keys[i] == found.low;
    found.at_high += keys[i] == found.high;
  }
  bracket.below += found.below;
  bracket.at_low += found.at_low;
  if (found.low != found.high) bracket.at_high += found.at_high;
  return found.kept;
}

int64_t RunLoop(const VectorLoop& loop) {
  return WithUnsigned(loop.width, [&]<class Bits>(Bits) HWY_ATTR -> int64_t {
    using Key = typename KeyEncoder<Bits>::Key;
    const auto* encode = static_cast<const KeyEncoder<Bits>*>(loop.setting);
    switch (loop.kind) {
      case VectorLoop::kEncode:
        return Encode(*encode, static_cast<const Bits*>(loop.from), loop.count,
                      static_cast<Key*>(loop.to));
      case VectorLoop::kBestOfGroups:
        BestOfGroups(*encode, static_cast<const Bits*>(loop.from), loop.count, loop.group,
                     static_cast<Key*>(loop.to));
        break;
      case VectorLoop::kDecode:
        Decode(*encode, static_cast<const Key*>(loop.from), loop.count,
               static_cast<Bits*>(loop.to));
        break;
      case VectorLoop::kSift:
        return Sift(static_cast<const Key*>(loop.from), loop.count,
                    *static_cast<KeyBracket<Key, int64_t>*>(loop.others),
                    static_cast<Key*>(loop.to));
      case VectorLoop::kSplit:
        return SplitAround(*static_cast<const Key*>(loop.setting),
                           static_cast<const Key*>(loop.from), loop.count,
                           static_cast<Key*>(loop.to), static_cast<Key*>(loop.others));
    }
    return 0;
  });
}

}  // namespace riffle::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace riffle::engine::cpu {

HWY_EXPORT(RunLoop);

int64_t RunVectorLoop(const VectorLoop& loop) { return HWY_DYNAMIC_DISPATCH(RunLoop)(loop); }

}  // namespace riffle::engine::cpu
#endif
