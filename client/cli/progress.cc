#include "client/cli/progress.h"

#include <unistd.h>

#include <iostream>

#include "proto/text.h"

namespace riffle::cli {

void DrawProgress(std::string_view doing, int64_t bytes_done, int64_t bytes_total) {
  constexpr int64_t kWidth = 30;
  if (isatty(STDERR_FILENO) == 0) return;
  std::string line = "\r\033[K";
  if (bytes_done < bytes_total) {
    const int64_t filled = kWidth * bytes_done / bytes_total;
    line += Text(doing, " [", std::string(filled, '#'), std::string(kWidth - filled, '.'), "] ",
                 FormatBytes(bytes_done), " of ", FormatBytes(bytes_total), "\r");
  }
  std::cerr << line;
}

}  // namespace riffle::cli
