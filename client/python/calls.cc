#include "client/python/calls.h"

#include <cxxabi.h>
#include <nanobind/stl/string.h>
#include <unistd.h>

#include "client/python/buffers.h"

namespace riffle::python {

namespace nb = nanobind;

void Check(const absl::Status& status) {
  if (status.ok()) return;
  const nb::object error =
      nb::module_::import_("riffle._errors")
          .attr("from_status")(absl::StatusCodeToString(status.code()),
                               nb::bytes(status.message().data(), status.message().size()),
                               IsRetryable(status));
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

void WithoutGil::TakeGil() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (abi::__forced_unwind&) {
    // An exiting Python ends its daemon threads here. Unwinding would abort the process.
    for (;;) pause();
  }
}

std::exception_ptr WithoutGil::CallBack(absl::FunctionRef<void()> python) {
  if (raised_) return raised_;
  TakeGil();
  try {
    python();
  } catch (const std::exception&) {
    raised_ = std::current_exception();
  }
  thread_ = PyEval_SaveThread();
  return raised_;
}

void CallBlocking(const Client& client, const nb::tuple& options,
                  absl::FunctionRef<void(const Client&)> call) {
  const nb::handle timeout = options[0];
  const nb::handle cancelled = options[1];
  const nb::handle progress = options[2];
  const nb::handle trace = options[3];
  CallOptions settings{.retry = nb::cast<bool>(options[4])};
  if (!timeout.is_none()) settings.timeout = absl::Seconds(nb::cast<double>(timeout));
  std::optional<CallRecord> record;
  if (!trace.is_none()) settings.trace = [&](const CallRecord& finished) { record = finished; };

  const BufferReleaser releaser;
  std::exception_ptr raised;
  {
    WithoutGil unlocked;
    settings.cancelled = [&] {
      bool stop = false;
      const auto ask = [&] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        stop = !cancelled.is_none() && nb::cast<bool>(cancelled());
      };
      return unlocked.CallBack(ask) != nullptr || stop;
    };
    if (!progress.is_none()) {
      settings.progress = [&](const Progress& now) {
        unlocked.CallBack([&] { progress(now.downloading, now.bytes_done, now.bytes_total); });
      };
    }
    call(client.With(std::move(settings)));
    raised = unlocked.raised();
  }
  if (raised) std::rethrow_exception(raised);
  if (!record) return;
  trace(record->device, record->queue_ms, record->upload_ms, record->compute_ms,
        record->download_ms, record->total_ms, record->bytes_up, record->bytes_down,
        record->connections, record->attempts);
}

}  // namespace riffle::python
