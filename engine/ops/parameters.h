// Arguments that are one number for all the rows, or a tensor with one for each.

#ifndef RIFFLE_ENGINE_OPS_PARAMETERS_H_
#define RIFFLE_ENGINE_OPS_PARAMETERS_H_

#include <initializer_list>
#include <limits>
#include <string_view>

#include "engine/operation.h"

namespace riffle::engine {

// What a parameter's numbers must be, and how to say so.
struct Rule {
  Interval allowed;
  std::string_view in_words;
  bool integers = false;
};

// A tensor has no axes, the rows' shape, or that shape flattened.
absl::StatusOr<PerRow> ReadParameter(const Context& context, std::string_view name,
                                     const v1::Parameter& parameter, const Shape& rows);

// The same, if it is given, for real numbers that keep the rule.
absl::StatusOr<PerRow> ReadParameter(Context& context, std::string_view name,
                                     const v1::Parameter& parameter, const Shape& rows,
                                     const Rule& rule);

// For an operation that has no rows of its own: the shape of the first parameter with any axes.
Shape RowsOf(const Context& context, std::initializer_list<const v1::Parameter*> parameters);

absl::StatusOr<Seeds> ReadSeeds(Context& context, const v1::Draws& draws, const Shape& rows);

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_OPS_PARAMETERS_H_
