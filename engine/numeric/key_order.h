// Every dtype, direction and NaN placement as one map to unsigned keys: the smaller key goes first.

#ifndef RIFFLE_ENGINE_NUMERIC_KEY_ORDER_H_
#define RIFFLE_ENGINE_NUMERIC_KEY_ORDER_H_

#include <cstdint>
#include <limits>
#include <type_traits>

#include "proto/host_device.h"
#include "riffle/dtype.h"

namespace riffle::engine {

struct KeyOrder {
  Dtype dtype = Dtype::kFloat32;
  bool descending = false;
  bool nans_first = false;
};

// A key is `origin` plus or minus the element's magnitude, so both zeros get one key. The dtype and
// direction are data, not code: there is one instantiation a width.
template <class BitsType>
struct KeyEncoder {
  using Bits = BitsType;
  using Key = std::conditional_t<sizeof(Bits) == 8, uint64_t, uint32_t>;
  static constexpr Key kAllBits = std::numeric_limits<Bits>::max();
  static constexpr Key kSignBit = kAllBits / 2 + 1;

  KeyEncoder() = default;
  explicit KeyEncoder(KeyOrder order) : rising_sign(order.descending ? kSignBit : 0) {
    switch (KindOf(order.dtype)) {
      case DtypeKind::kFloat:
        magnitude_mask = kSignBit - 1;
        sign_mask = origin = kSignBit;
        greatest = InfinityOf(order.dtype);
        beyond_key = order.nans_first ? 0 : kAllBits;
        break;
      case DtypeKind::kSigned:
        origin = order.descending ? kSignBit - 1 : kSignBit;
        break;
      case DtypeKind::kTime:
        // "Not a time" is the least integer: turning the circle of keys by one moves just that.
        origin = order.nans_first ? kSignBit : kSignBit - 1;
        break;
      case DtypeKind::kBool:
        greatest = 0;
        beyond_key = order.descending ? kAllBits - 1 : 1;
        [[fallthrough]];
      default:
        origin = order.descending ? kAllBits : 0;
    }
  }

  RIFFLE_HOST_DEVICE Key operator()(Bits bits) const {
    const Key magnitude = bits & magnitude_mask;
    const Key key = (bits & sign_mask) == rising_sign ? origin + magnitude : origin - magnitude;
    return magnitude > greatest ? beyond_key : key & kAllBits;
  }

  // Whether elements with different bits have this key.
  RIFFLE_HOST_DEVICE bool IsAmbiguous(Key key) const {
    return greatest != kAllBits && (key == beyond_key || key == sign_mask);
  }

  // The element that has this key, if only one does.
  RIFFLE_HOST_DEVICE Bits Decode(Key key) const {
    const bool rising = sign_mask != 0 ? key >= origin : rising_sign == 0;
    return static_cast<Bits>(rising ? (key - origin) | (rising_sign & sign_mask)
                                    : (origin - key) | (~rising_sign & sign_mask));
  }

  Key magnitude_mask = kAllBits;
  Key sign_mask = 0;
  Key rising_sign = 0;  // The sign with which keys rise as magnitudes do.
  Key origin = 0;
  Key greatest = kAllBits;  // Greater magnitudes are all equal: NaNs, or a bool's true.
  Key beyond_key = 0;       // Their key.

 private:
  static Key InfinityOf(Dtype dtype) {
    if (dtype == Dtype::kFloat16) return 0x7c00;
    if (dtype == Dtype::kBfloat16) return 0x7f80;
    return static_cast<Key>(dtype == Dtype::kFloat32 ? 0x7f800000 : 0x7ff0000000000000);
  }
};

// A key above a position, as one integer. A segment's words all differ, and their order is that of
// a stable sort, so no algorithm on words has to think about ties.
template <class Word>
struct WordLayout {
  int position_bits = 0;

  RIFFLE_HOST_DEVICE Word position_mask() const { return (Word{1} << position_bits) - 1; }
  RIFFLE_HOST_DEVICE Word Pack(uint64_t key, int64_t position) const {
    return Word{key} << position_bits | static_cast<uint64_t>(position);
  }
  RIFFLE_HOST_DEVICE uint64_t KeyOf(Word word) const {
    return static_cast<uint64_t>(word >> position_bits);
  }
  RIFFLE_HOST_DEVICE int64_t PositionOf(Word word) const {
    return static_cast<int64_t>(word & position_mask());
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_KEY_ORDER_H_
