#include "client/cli/batches.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <iostream>
#include <mutex>

#include "client/formats/parallel.h"

namespace riffle::cli {

absl::Status WriteInBatches(int64_t rows, BatchFormatter format, const PendingFiles::Sink& sink) {
  constexpr int64_t kRowsABatch = 1 << 14;
  std::mutex mutex;
  std::condition_variable turn_passed;
  int64_t turn = 0;
  absl::Status status;
  std::atomic<bool> failed = false;
  formats::RunTasks(std::max<int64_t>(CeilDiv(rows, kRowsABatch), 1), [&](int64_t batch) {
    thread_local std::string text;  // Fresh pages would cost more than filling them.
    text.clear();
    const int64_t begin = batch * kRowsABatch;
    const absl::Status formatted =
        failed ? absl::OkStatus() : format(begin, std::min(begin + kRowsABatch, rows), text);
    std::unique_lock lock(mutex);
    turn_passed.wait(lock, [&] { return turn == batch; });
    status.Update(formatted);
    if (status.ok()) status = sink(std::as_bytes(std::span(text)));
    failed = !status.ok();
    ++turn;
    turn_passed.notify_all();
  });
  return status;
}

absl::Status PrintInBatches(int64_t rows, BatchFormatter format) {
  std::cout.flush();
  const absl::Status status = WriteInBatches(
      rows, format, [](ByteSpan text) { return WriteAll(STDOUT_FILENO, text, "standard output"); });
  return absl::IsCancelled(status) ? absl::OkStatus() : status;
}

}  // namespace riffle::cli
