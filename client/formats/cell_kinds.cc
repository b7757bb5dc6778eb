#include "client/formats/cell_kinds.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/time/civil_time.h"

namespace riffle::formats {
namespace {

constexpr uint64_t kExactInDouble = uint64_t{1} << 53;

// Objects, which are inlined where they are passed.
constexpr auto kIsDigit = [](char c) { return absl::ascii_isdigit(c); };
constexpr auto kIsLetter = [](char c) { return absl::ascii_isalpha(c); };

// Reads text from the front.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }

  // Any one of the characters.
  bool Take(std::string_view characters) {
    const bool found = !rest_.empty() && characters.contains(rest_[0]);
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  template <class Test>
  std::string_view TakeWhile(Test test) {
    const std::string_view taken =
        rest_.substr(0, std::ranges::find_if_not(rest_, test) - rest_.begin());
    rest_.remove_prefix(taken.size());
    return taken;
  }

  // A whole run of digits, of which there must be from `least` to `most`.
  bool Number(size_t least, size_t most, int& number) {
    const std::string_view digits = TakeWhile(kIsDigit);
    number = 0;
    for (const char digit : digits.substr(0, most)) number = 10 * number + digit - '0';
    return digits.size() >= least && digits.size() <= most;
  }

 private:
  std::string_view rest_;
};

std::optional<double> ParseFloat(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || std::isnan(number)) return std::nullopt;
  return number;
}

// With this decimal mark; the other may stand between thousands. There is no sign.
std::optional<double> ParseWithMark(std::string_view text, char mark) {
  const char other = mark == '.' ? ',' : '.';
  Scanner scanner(text);
  std::string plain(scanner.TakeWhile(kIsDigit));
  if (!plain.empty() && plain.size() <= 3 && plain[0] != '0') {
    while (scanner.Take({&other, 1})) {
      const std::string_view group = scanner.TakeWhile(kIsDigit);
      if (group.size() != 3) return std::nullopt;
      plain += group;
    }
  }
  if (scanner.rest().contains(other)) return std::nullopt;
  if (scanner.Take({&mark, 1})) plain += '.';
  return ParseFloat(plain.append(scanner.rest()));
}

Cell IntegerCell(std::string_view digits, bool negative) {
  uint64_t magnitude = 0;
  const bool fits = std::from_chars(digits.begin(), digits.end(), magnitude).ec == std::errc();
  const double number =
      (fits ? static_cast<double>(magnitude) : ParseFloat(digits).value_or(INFINITY)) *
      (negative ? -1 : 1);
  Cell cell{Cell::kInteger, static_cast<int64_t>(negative ? -magnitude : magnitude), number,
            number};
  if (!fits || (negative && magnitude > uint64_t{1} << 63)) {
    cell.kind = Cell::kOverlongInteger;
  } else if (magnitude > kExactInDouble) {
    cell.kind = !negative && cell.integer < 0 ? Cell::kUnsignedInteger : Cell::kLongInteger;
  } else if (digits.size() > 1 && digits[0] == '0') {
    cell.kind = Cell::kPaddedInteger;
  }
  return cell;
}

std::optional<Cell> NumberCell(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty() || text[0] == '-') return std::nullopt;
  const size_t digits = std::ranges::find_if_not(text, kIsDigit) - text.begin();
  if (digits == text.size()) return IntegerCell(text, negative);
  // Of words, only "inf" and "infinity" are numbers.
  if (kIsLetter(text[0]) && absl::ascii_tolower(text[0]) != 'i') return std::nullopt;
  const double sign = negative ? -1 : 1;
  const bool may_be_grouped =
      digits >= 1 && digits <= 3 && text.size() >= digits + 4 && text[0] != '0';
  std::optional<double> point = ParseFloat(text);
  if (point && (!may_be_grouped || text.size() != digits + 4)) {
    const bool is_marked = text.contains('.');
    return Cell{is_marked ? Cell::kPoint : Cell::kUnmarked, 0, sign * *point, sign * *point};
  }
  if (text[digits] != '.' && text[digits] != ',' && !point) return std::nullopt;
  point = ParseWithMark(text, '.');
  const std::optional<double> comma = ParseWithMark(text, ',');
  if (!point && !comma) return std::nullopt;
  Cell cell{point ? Cell::kPoint : Cell::kComma, 0, sign * point.value_or(0),
            sign * comma.value_or(0)};
  if (point && comma && *point != *comma)
    cell.kind = text[digits] == '.' ? Cell::kEitherPoint : Cell::kEitherComma;
  return cell;
}

// From after a date's last digit.
std::optional<Cell> AddClock(Scanner scanner, absl::CivilDay day) {
  int hour = 0;
  int minute = 0;
  int second = 0;
  int micros = 0;
  int east = 0;
  Cell cell{Cell::kLocalTime};
  if (scanner.Take("T ")) {
    if (!scanner.Number(1, 2, hour) || !scanner.Take(":") || !scanner.Number(2, 2, minute))
      return std::nullopt;
    if (scanner.Take(":") && !scanner.Number(2, 2, second)) return std::nullopt;
    if (scanner.Take(".,")) {
      const std::string_view digits = scanner.TakeWhile(kIsDigit);
      if (digits.find_first_not_of('0', 6) != std::string_view::npos) return std::nullopt;
      for (size_t i = 0; i < 6; ++i)
        micros = 10 * micros + (i < digits.size() ? digits[i] - '0' : 0);
    }
    if (const bool west = scanner.Take("-"); west || scanner.Take("+")) {
      const size_t before = scanner.rest().size();
      int minutes = 0;
      if (!scanner.Number(2, 4, east)) return std::nullopt;
      if (before - scanner.rest().size() == 2) {
        if (scanner.Take(":") && !scanner.Number(2, 2, minutes)) return std::nullopt;
        east = 100 * east + minutes;
      }
      if (east / 100 > 23 || east % 100 > 59) return std::nullopt;
      east = (east / 100 * 60 + east % 100) * (west ? -1 : 1);
      cell.kind = Cell::kZonedTime;
    } else if (scanner.Take("Z") || scanner.rest() == " UTC") {
      scanner = Scanner(scanner.rest() == " UTC" ? "" : scanner.rest());
      cell.kind = Cell::kZonedTime;
    }
  }
  if (!scanner.rest().empty() || hour > 24 || minute > 59 || second > 60) return std::nullopt;
  const int64_t minutes = ((day - absl::CivilDay(1970, 1, 1)) * 24 + hour) * 60 + minute - east;
  cell.integer = (minutes * 60 + second) * 1'000'000 + micros;
  return cell;
}

// With the year first, a date can be read only one way.
std::optional<Cell> TimeCell(std::string_view text) {
  Scanner scanner(text);
  int year = 0;
  int month = 0;
  int day = 0;
  if (!scanner.Number(4, 4, year) || !scanner.Take("-/") || !scanner.Number(1, 2, month) ||
      !scanner.Take("-/") || !scanner.Number(1, 2, day))
    return std::nullopt;
  const absl::CivilDay date(year, month, day);
  return date.month() == month && date.day() == day ? AddClock(scanner, date) : std::nullopt;
}

bool IsCalendarWord(const std::string& word) {
  constexpr std::array<std::string_view, 19> kNames = {
      "january",   "february",  "march",   "april",    "may",      "june",   "july",
      "august",    "september", "october", "november", "december", "monday", "tuesday",
      "wednesday", "thursday",  "friday",  "saturday", "sunday"};
  return std::ranges::any_of(kNames, [&](std::string_view name) { return name.starts_with(word); });
}

// Any way to write a time that its text does not sort by.
bool LooksLikeTime(std::string_view text) {
  Scanner scanner(text);
  std::array<int, 3> parts{};
  const bool numeric = scanner.Number(1, 4, parts[0]) && scanner.Take("/.-") &&
                       scanner.Number(1, 2, parts[1]) && scanner.Take("/.-") &&
                       scanner.Number(parts[0] > 31 ? 1 : 2, 4, parts[2]) &&
                       (scanner.rest().empty() || scanner.Take(" T,"));
  if (numeric && parts[1] <= 31 && (parts[0] <= 31 || parts[0] >= 1000)) return true;
  scanner = Scanner(text);
  if (scanner.Number(1, 2, parts[0]) && scanner.Take(":") && scanner.Number(2, 2, parts[1])) {
    // A clock of 24 hours with two digits for each sorts as text.
    scanner.TakeWhile([](char c) { return kIsDigit(c) || c == ':' || c == '.' || c == ' '; });
    const std::string rest = absl::AsciiStrToLower(std::string(scanner.rest()));
    return rest == "am" || rest == "pm" || (rest.empty() && text[1] == ':');
  }
  scanner = Scanner(text);
  if (scanner.Number(1, 2, parts[0]) && scanner.Take("/") && scanner.Number(4, 4, parts[1]) &&
      scanner.rest().empty())
    return true;
  bool has_name = false;
  for (scanner = Scanner(text); !scanner.rest().empty();) {
    scanner.TakeWhile(std::not_fn(kIsLetter));
    const std::string_view letters = scanner.TakeWhile(kIsLetter);
    if (letters.size() <= 2) continue;
    const std::string word = absl::AsciiStrToLower(std::string(letters));
    if (IsCalendarWord(word)) {
      has_name = true;
    } else if (word != "utc" && word != "gmt") {
      return false;
    }
  }
  return has_name;
}

bool LooksLikeMeasure(std::string_view text) {
  constexpr size_t kLongestUnit = 4;
  const auto is_numeric = [](char c) {
    return kIsDigit(c) || c == '.' || c == ',' || c == '-' || c == ' ';
  };
  Scanner scanner(text);
  const std::string_view before = scanner.TakeWhile(absl::ascii_isupper);
  const std::string_view number = scanner.TakeWhile(is_numeric);
  const bool is_currency = before.size() == 3 && number.starts_with(' ') && scanner.rest().empty();
  const bool has_unit = before.empty() && scanner.rest().size() <= kLongestUnit &&
                        std::ranges::none_of(scanner.rest(), kIsDigit);
  return (is_currency || has_unit) && !number.empty() &&
         NumberCell(absl::StrReplaceAll(std::string(number), {{" ", ""}}));
}

}  // namespace

Cell Classify(std::string_view text) {
  if (const std::optional<Cell> number = NumberCell(text)) return *number;
  if (std::ranges::none_of(text, kIsDigit))
    return {std::ranges::all_of(text, absl::ascii_ispunct) ? Cell::kMark : Cell::kWord};
  if (const std::optional<Cell> time = TimeCell(text)) return *time;
  if (LooksLikeTime(text)) return {Cell::kOtherTime};
  if (std::ranges::none_of(text, kIsLetter) && NumberCell(BareAmount(text))) return {Cell::kAmount};
  return {LooksLikeMeasure(text) ? Cell::kMeasure : Cell::kWord};
}

bool IsMissing(std::string_view text) {
  constexpr std::array<std::string_view, 10> kSpellings = {"NA",   "N/A",  "n/a", "#N/A", "null",
                                                           "NULL", "Null", "NaN", "nan",  "\\N"};
  return text.empty() ||
         (text.size() <= 4 && !kIsDigit(text[0]) && std::ranges::contains(kSpellings, text));
}

std::string BareAmount(std::string_view text) {
  std::string bare = absl::StrReplaceAll(std::string(text), {{"$", ""},
                                                             {"€", ""},
                                                             {"£", ""},
                                                             {"¥", ""},
                                                             {"₹", ""},
                                                             {"%", ""},
                                                             {" ", ""},
                                                             {"'", ""},
                                                             {"’", ""},
                                                             {"\u00a0", ""},
                                                             {"\u202f", ""},
                                                             {"\u2212", "-"}});
  if (bare.size() > 2 && bare.front() == '(' && bare.back() == ')')
    return "-" + bare.substr(1, bare.size() - 2);
  if (bare.size() > 1 && bare.back() == '-') return "-" + bare.substr(0, bare.size() - 1);
  return bare;
}

std::string IsoDate(std::string_view text, bool day_first) {
  Scanner scanner(text);
  int first = 0;
  int second = 0;
  int year = 0;
  if (!scanner.Number(1, 2, first) || !scanner.Take("/.-") || !scanner.Number(1, 2, second) ||
      !scanner.Take("/.-") || !scanner.Number(4, 4, year))
    return std::string(text);
  return absl::StrFormat("%04d-%02d-%02d%s", year, day_first ? second : first,
                         day_first ? first : second, std::string(scanner.rest()));
}

}  // namespace riffle::formats
