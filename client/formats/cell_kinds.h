// What one cell of text looks like, and what it is worth if it is a number or a time.

#ifndef RIFFLE_CLIENT_FORMATS_CELL_KINDS_H_
#define RIFFLE_CLIENT_FORMATS_CELL_KINDS_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace riffle::formats {

struct Cell {
  enum Kind : uint8_t {
    kInteger,
    kPaddedInteger,    // 007
    kLongInteger,      // An int64 that float64 cannot hold.
    kUnsignedInteger,  // Only a uint64 holds it.
    kOverlongInteger,
    kUnmarked,     // 1e5 or inf.
    kPoint,        // 1.5 or 1,234.5
    kComma,        // 1,5 or 1.234,5
    kEitherPoint,  // 1.234
    kEitherComma,  // 1,234
    kLocalTime,    // ISO 8601
    kZonedTime,
    kAmount,     // $5, 5% or (5)
    kOtherTime,  // 3/1/2024, 9:05 or 1 Mar 2024
    kMeasure,    // 5 kg
    kWord,
    kMark,  // With no letter or digit, as "-".
    kKinds,
  };

  // Whether it is no name, but a number or a time of some kind.
  bool IsValue() const { return kind <= kOtherTime; }

  Kind kind = kWord;
  // An integer's bits, or a time's microseconds from 1970.
  int64_t integer = 0;
  // A number, if the decimal mark is a point and if it is a comma.
  double with_point = 0;
  double with_comma = 0;
};

Cell Classify(std::string_view text);

bool IsMissing(std::string_view text);

// Without signs of currency and per cent, and with an accountant's minus in front.
std::string BareAmount(std::string_view text);

// 3/1/2024 and any time after it, as ISO 8601. Other text stays as it is.
std::string IsoDate(std::string_view text, bool day_first);

}  // namespace riffle::formats

#endif  // RIFFLE_CLIENT_FORMATS_CELL_KINDS_H_
