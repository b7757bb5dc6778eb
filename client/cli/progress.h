#ifndef RIFFLE_CLIENT_CLI_PROGRESS_H_
#define RIFFLE_CLIENT_CLI_PROGRESS_H_

#include <cstdint>
#include <string_view>

namespace riffle::cli {

// If standard error is a terminal, redraws one line of it; and clears that at the end.
void DrawProgress(std::string_view doing, int64_t bytes_done, int64_t bytes_total);

}  // namespace riffle::cli

#endif  // RIFFLE_CLIENT_CLI_PROGRESS_H_
