// A quantized tensor's scales and zero points: checked, given, or fitted to the numbers.

#ifndef RIFFLE_ENGINE_NUMERIC_SCALES_H_
#define RIFFLE_ENGINE_NUMERIC_SCALES_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>

#include "engine/numeric/atomics.h"
#include "engine/numeric/elements.h"
#include "engine/numeric/mapping.h"

namespace riffle::engine {

struct Scales {
  CodeType type;
  float* scales;
  ElementWriter zero_points;
};

struct ScaleIsBad {
  Scales given;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const {
    const int32_t zero_point =
        CodeAt(given.zero_points.data, 8 * given.zero_points.width, given.type.least < 0, i);
    return !Interval{kLeastScale, kGreatestScale}.Has(given.scales[i]) ||
           zero_point < given.type.least || zero_point > given.type.greatest;
  }
};

struct SetScale {
  PerRow scale;
  PerRow zero_point;
  Scales to;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    to.scales[i] = static_cast<float>(scale.Or(1, i));
    to.zero_points.Set(i, static_cast<int64_t>(zero_point.Or(0, i)));
  }
};

// How far some finite numbers reach below and above zero, as the bits of floats; zero at first.
struct Reach {
  RIFFLE_HOST_DEVICE void Add(float x) {
    const auto bits = std::bit_cast<uint32_t>(x);
    const uint32_t magnitude = (bits & 0x7fffffff) < 0x7f800000 ? bits & 0x7fffffff : 0;
    below = std::max(below, bits >> 31 != 0 ? magnitude : 0);
    above = std::max(above, bits >> 31 != 0 ? 0 : magnitude);
  }
  RIFFLE_HOST_DEVICE void AddTo(Reach& shared) const {
    Raise(shared.below, below);
    Raise(shared.above, above);
  }

  uint32_t below = 0;
  uint32_t above = 0;
};

// For groups that are runs of the flat tensor. Each line of `line` numbers is cut into runs of
// `run`, and a team takes a piece of one.
struct RangeAlong {
  static constexpr int kPiece = 1024;
  static constexpr int kAtOnce = 256;

  const float* x;
  Grouping grouping;
  int64_t line;
  int64_t run;
  Divisor pieces_a_run;
  Divisor runs_a_line;
  Reach* reaches;

  template <class Team>
  RIFFLE_HOST_DEVICE void operator()(int64_t piece, Team team) const {
    const int64_t runs = pieces_a_run.Into(piece);
    const int64_t lines = runs_a_line.Into(runs);
    const int64_t run_start = (runs - lines * runs_a_line.value()) * run;
    const int64_t start = run_start + (piece - runs * pieces_a_run.value()) * kPiece;
    const auto length = static_cast<int>(
        std::clamp<int64_t>(std::min(run_start + run, line) - start, 0, int64_t{kPiece}));
    const float* from = x + lines * line + start;
    Reach reach;
    if (Team::kSize == 1 && ((lines * line + start) | length) % 4 == 0) {
      struct alignas(16) Four {
        std::array<float, 4> numbers;
      };
      RIFFLE_UNROLL_BY(4)
      for (int j = 0; j < length; j += 4) {
        const Four four = *reinterpret_cast<const Four*>(from + j);
        for (const float number : four.numbers) reach.Add(number);
      }
    } else {
      for (int done = 0; done < length; done += kAtOnce) {
        std::array<float, kAtOnce / Team::kSize> held;
        const int now = std::min(length - done, int{kAtOnce});
        team.template ForEach<kAtOnce>(now, [&](int j, int mine) { held[mine] = from[done + j]; });
        team.template ForEach<kAtOnce>(now, [&](int, int mine) { reach.Add(held[mine]); });
      }
    }
    reach = {team.Max(reach.below), team.Max(reach.above)};
    if (team.leads() && length > 0) reach.AddTo(reaches[grouping.From(lines * line + start).at]);
  }
};

// For groups that run down the columns of [outer, rows, columns]. Each `run` rows are cut into
// pieces, and a team takes some columns of one.
struct RangeDown {
  static constexpr int kColumns = 128;
  static constexpr int kRows = 64;

  const float* x;
  Grouping grouping;
  int64_t rows;
  int64_t columns;
  int64_t run;
  Divisor bands;  // Of columns.
  Divisor pieces_a_run;
  Divisor runs;  // Of the rows.
  Reach* reaches;

  template <class Team>
  RIFFLE_HOST_DEVICE void operator()(int64_t i, Team team) const {
    const int64_t piece = bands.Into(i);
    const int64_t all_runs = pieces_a_run.Into(piece);
    const int64_t outer = runs.Into(all_runs);
    const int64_t run_start = (all_runs - outer * runs.value()) * run;
    const int64_t top = run_start + (piece - all_runs * pieces_a_run.value()) * kRows;
    const int64_t height = std::min<int64_t>(std::min(run_start + run, rows) - top, int64_t{kRows});
    if (height <= 0) return;
    const int64_t left = (i - piece * bands.value()) * kColumns;
    const auto width = static_cast<int>(std::min<int64_t>(columns - left, int64_t{kColumns}));
    const int64_t corner = (outer * rows + top) * columns + left;
    std::array<Reach, kColumns / Team::kSize> found{};
    RIFFLE_UNROLL_BY(2)
    for (int row = 0; row < height; ++row) {
      const float* from = x + corner + row * columns;
      std::array<float, kColumns / Team::kSize> held;
      team.template ForEach<kColumns>(width, [&](int j, int mine) { held[mine] = from[j]; });
      team.template ForEach<kColumns>(width, [&](int, int mine) { found[mine].Add(held[mine]); });
    }
    team.template ForEach<kColumns>(
        width, [&](int j, int mine) { found[mine].AddTo(reaches[grouping.From(corner + j).at]); });
  }
};

// The least scale at which no finite number saturates. Signed codes leave their least one out, so
// that both signs reach as far.
struct FitScale {
  const Reach* reaches;
  PerRow zero_point;
  Scales to;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    const auto below = std::bit_cast<float>(reaches[i].below);
    const auto above = std::bit_cast<float>(reaches[i].above);
    const auto greatest = static_cast<float>(to.type.greatest);
    const bool fits_zero = to.type.least == 0 && !zero_point.given;
    auto zero = static_cast<int32_t>(zero_point.Or(0, i));
    float scale = 0;
    if (fits_zero) {
      scale = std::isinf(below + above) ? below / greatest + above / greatest
                                        : (below + above) / greatest;
    } else {
      const auto room_below =
          static_cast<float>(int64_t{zero} - std::max(to.type.least, -to.type.greatest));
      const auto room_above = static_cast<float>(int64_t{to.type.greatest} - zero);
      scale = std::max(room_below > 0 ? below / room_below : 0,
                       room_above > 0 ? above / room_above : 0);
    }
    scale = below + above == 0 ? 1 : std::max(scale, std::numeric_limits<float>::min());
    if (fits_zero) zero = Quantize<int32_t>(below, scale, 0, to.type, /*rounds_away=*/false);
    to.scales[i] = scale;
    to.zero_points.Set(i, zero);
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_SCALES_H_
