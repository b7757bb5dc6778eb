// Many rows of text, formatted on every core and written in order.

#ifndef RIFFLE_CLIENT_CLI_BATCHES_H_
#define RIFFLE_CLIENT_CLI_BATCHES_H_

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/cli/files.h"

namespace riffle::cli {

// Appends some rows to `text`, from several threads at once. With no rows, it is called once.
using BatchFormatter =
    absl::FunctionRef<absl::Status(int64_t begin, int64_t end, std::string& text)>;

// Nothing is written from the first batch that fails.
absl::Status WriteInBatches(int64_t rows, BatchFormatter format, const PendingFiles::Sink& sink);

// To standard output. A reader that has had enough, as `head` does, is no failure.
absl::Status PrintInBatches(int64_t rows, BatchFormatter format);

}  // namespace riffle::cli

#endif  // RIFFLE_CLIENT_CLI_BATCHES_H_
