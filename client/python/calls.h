// Blocking calls from Python: without the GIL, stoppable by Ctrl-C, with statuses as exceptions.

#ifndef RIFFLE_CLIENT_PYTHON_CALLS_H_
#define RIFFLE_CLIENT_PYTHON_CALLS_H_

#include <nanobind/nanobind.h>

#include <exception>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "riffle/client.h"

namespace riffle::python {

// Raises the matching riffle.Error.
void Check(const absl::Status& status);

template <class T>
T Unwrap(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

class WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { TakeGil(); }

  // Runs `python` with the GIL, unless an earlier one raised; returns what was raised.
  std::exception_ptr CallBack(absl::FunctionRef<void()> python);

  std::exception_ptr raised() const { return raised_; }

 private:
  void TakeGil();

  PyThreadState* thread_;
  std::exception_ptr raised_;
};

// `options` is (timeout, cancelled, progress, trace, retry); all but the last may be None. If a
// callback or a signal handler raises, the call is cancelled and that is raised here.
void CallBlocking(const Client& client, const nanobind::tuple& options,
                  absl::FunctionRef<void(const Client&)> call);

// The same for a call that returns a StatusOr.
template <class Call>
auto Invoke(const Client& client, const nanobind::tuple& options, Call call) {
  std::invoke_result_t<Call, const Client&> result;
  CallBlocking(client, options, [&](const Client& configured) { result = call(configured); });
  return Unwrap(std::move(result));
}

template <class Call>
auto Unlocked(Call call) {
  const WithoutGil unlocked;
  return call();
}

}  // namespace riffle::python

#endif  // RIFFLE_CLIENT_PYTHON_CALLS_H_
