#include "client/formats/column_types.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

namespace riffle::formats {

using enum Cell::Kind;

class Census::Decision {
 public:
  using Kinds = std::initializer_list<Cell::Kind>;
  using Outcome = std::variant<Reading, Flaw>;

  Decision(const Census& census, const std::string& column, ColumnType type)
      : census_(census), column_(column), type_(type) {}

  Outcome For(Role role, char delimiter) const {
    const int64_t numbers = Count(kNumbers);
    const int64_t times = Count({kLocalTime, kZonedTime});
    const int64_t words = Count({kWord});
    const int64_t disguised = Count({kAmount, kOtherTime}) + (words == 0 ? Count({kMeasure}) : 0);
    // Among names, a few that look like numbers are names too.
    const bool is_text = 4 * (numbers + times + disguised) <= words && words + Count({kMark}) > 0;
    if (is_text && role != Role::kNumber && type_ == ColumnType::kAuto) return Reading::kText;

    const bool wants_times = type_ >= ColumnType::kDayFirst ||
                             (type_ == ColumnType::kAuto && times + Count({kOtherTime}) > numbers);
    Outcome outcome = wants_times ? Times(role) : Numbers(role, delimiter);
    if (role != Role::kGroup || type_ != ColumnType::kAuto) return outcome;
    // 007 and 7 may be different codes.
    const bool are_codes = Count({kPaddedInteger}) > 0 && census_.shortest_ != census_.longest_;
    return are_codes || std::holds_alternative<Flaw>(outcome) ? Reading::kText : outcome;
  }

 private:
  static constexpr Kinds kNumbers = {
      kInteger,  kPaddedInteger, kLongInteger, kUnsignedInteger, kOverlongInteger,
      kUnmarked, kPoint,         kComma,       kEitherPoint,     kEitherComma};

  int64_t Count(Kinds kinds) const {
    int64_t count = 0;
    for (const Cell::Kind kind : kinds) count += census_.counts_[kind];
    return count;
  }

  // Of the first cell of any of the kinds.
  template <class... Pieces>
  Flaw Refuse(Kinds kinds, const Pieces&... reason) const {
    const Flaw& first = census_.examples_[std::ranges::min(kinds, {}, [&](Cell::Kind kind) {
      return census_.counts_[kind] > 0 ? census_.examples_[kind].offset : SIZE_MAX;
    })];
    return {first.offset,
            Text(": ", Quote(first.what), " in column ", Quote(column_), " ", reason...)};
  }

  std::string Flag(ColumnType type) const {
    return Text("--type ", Escape(column_), ":", kColumnTypeNames[std::to_underlying(type)]);
  }

  Flaw RefuseStray(Kinds kinds, std::string_view what, Role role) const {
    return Refuse(kinds, "is no ", what, "; if it marks a gap, name it with --null",
                  role == Role::kNumber
                      ? ""
                      : ", and to compare the column as text, use " + Flag(ColumnType::kText));
  }

  Outcome Times(Role role) const {
    if (Count({kOtherTime}) > 0) {
      return Refuse({kOtherTime},
                    "looks like a time, but is not ISO 8601; for a date such as 3/1/2024 use ",
                    Flag(ColumnType::kDayFirst), " or ", Flag(ColumnType::kMonthFirst),
                    ", and to compare it as text, ", Flag(ColumnType::kText));
    }
    if (Count(kNumbers) > 0) return RefuseStray(kNumbers, "time", role);
    if (const Kinds strays = {kAmount, kMeasure, kWord, kMark}; Count(strays) > 0)
      return RefuseStray(strays, "time", role);
    if (Count({kLocalTime}) > 0 && Count({kZonedTime}) > 0)
      return Refuse({kLocalTime}, "has no time zone, but others do; to compare them as text, use ",
                    Flag(ColumnType::kText));
    return Reading::kTime;
  }

  Outcome Numbers(Role role, char delimiter) const {
    if (Count({kAmount}) > 0)
      return Refuse({kAmount}, "is not a plain number; to read it as one, use ",
                    Flag(ColumnType::kNumber), " or ", Flag(ColumnType::kDecimalComma));
    if (const Kinds strays = {kLocalTime, kZonedTime, kOtherTime, kMeasure, kWord, kMark};
        Count(strays) > 0)
      return RefuseStray(strays, "number", role);
    const bool has_fractions = Count({kUnmarked, kPoint, kComma, kEitherPoint, kEitherComma}) > 0;
    const bool fits_no_integer =
        Count({kOverlongInteger}) > 0 || (Count({kUnsignedInteger}) > 0 && census_.has_negative_);
    if (!has_fractions && !fits_no_integer)
      return Count({kUnsignedInteger}) > 0 ? Reading::kUnsigned : Reading::kSigned;
    if (const Kinds inexact = {kLongInteger, kUnsignedInteger, kOverlongInteger};
        Count(inexact) > 0 && type_ == ColumnType::kAuto) {
      return Refuse(Count({kOverlongInteger}) > 0 ? Kinds{kOverlongInteger} : inexact,
                    "cannot be held exactly with the column's other numbers; to round it, use ",
                    Flag(ColumnType::kNumber), ", and to compare it as text, ",
                    Flag(ColumnType::kText));
    }
    return DecimalMark(delimiter);
  }

  Outcome DecimalMark(char delimiter) const {
    const bool point = type_ == ColumnType::kNumber || Count({kPoint}) > 0;
    const bool comma = type_ == ColumnType::kDecimalComma || Count({kComma}) > 0;
    if (point && comma) {
      const bool point_is_odd = type_ == ColumnType::kDecimalComma ||
                                (type_ == ColumnType::kAuto && Count({kPoint}) < Count({kComma}));
      return Refuse({point_is_odd ? kPoint : kComma},
                    "has another decimal mark than the rest; mend it, or use ",
                    Flag(ColumnType::kText));
    }
    if (point || comma) return point ? Reading::kWithPoint : Reading::kWithComma;
    // Semicolons are the delimiter where a point stands between thousands.
    if (Count({kEitherComma}) == 0 && (delimiter != ';' || Count({kEitherPoint}) == 0))
      return Reading::kWithPoint;
    return Refuse({Count({kEitherComma}) > 0 ? kEitherComma : kEitherPoint},
                  "may have a decimal mark or a mark between thousands; use ",
                  Flag(ColumnType::kNumber), " for 1,234.5 or ", Flag(ColumnType::kDecimalComma),
                  " for 1.234,5");
  }

  const Census& census_;
  const std::string& column_;
  const ColumnType type_;
};

void Census::Add(const Census& later) {
  for (size_t kind = 0; kind < counts_.size(); ++kind) {
    if (counts_[kind] == 0) examples_[kind] = later.examples_[kind];
    counts_[kind] += later.counts_[kind];
  }
  has_negative_ |= later.has_negative_;
  shortest_ = std::min(shortest_, later.shortest_);
  longest_ = std::max(longest_, later.longest_);
}

std::variant<Reading, Flaw> Census::Decide(const std::string& column, Role role, ColumnType type,
                                           char delimiter) const {
  if (type == ColumnType::kText) return Reading::kText;
  return Decision(*this, column, type).For(role, delimiter);
}

Cell ClassifyAs(ColumnType type, std::string_view text) {
  switch (type) {
    case ColumnType::kAuto:
      return Classify(text);
    case ColumnType::kText:
      return {};
    case ColumnType::kDayFirst:
    case ColumnType::kMonthFirst:
      return Classify(IsoDate(text, type == ColumnType::kDayFirst));
    default:
      return Classify(BareAmount(text));
  }
}

}  // namespace riffle::formats
