// A tensor's elements as text.

#ifndef RIFFLE_CLIENT_CLI_CELLS_H_
#define RIFFLE_CLIENT_CLI_CELLS_H_

#include <cstdint>
#include <string>

#include "riffle/tensor.h"

namespace riffle::cli {

// Numbers get the fewest digits that read back exactly; dates are ISO 8601.
std::string CellText(const Tensor& tensor, int64_t position);

// The same as a JSON value. What JSON has no number for is a string: "NaN", "Infinity", a time.
std::string CellJson(const Tensor& tensor, int64_t position);

}  // namespace riffle::cli

#endif  // RIFFLE_CLIENT_CLI_CELLS_H_
