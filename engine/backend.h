// The few primitives from which every operation is composed.

#ifndef RIFFLE_ENGINE_BACKEND_H_
#define RIFFLE_ENGINE_BACKEND_H_

#include <cstdint>
#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "engine/numeric/functors.h"
#include "engine/numeric/mapping.h"
#include "engine/numeric/selection.h"
#include "engine/numeric/sorting.h"
#include "engine/tuning.h"
#include "engine/workspace.h"
#include "proto/bytes.h"

namespace riffle::engine {

// to[o][i] = from[o][indices[i]], for rows of `row_bytes`. A negative index counts from the end.
// One that is out of range takes the first row, and is a fault at position 0.
struct RowGather {
  const std::byte* from;
  int64_t outer;
  int64_t length;
  int64_t row_bytes;
  IntegerReader indices;
  int64_t count;
  std::byte* to;
};

// to[o][c][r] = from[o][r][c], for elements of `width` bytes.
struct Transposition {
  const std::byte* from;
  int64_t outer;
  int64_t rows;
  int64_t columns;
  int width;
  std::byte* to;
};

// Dense rows into rows that start `to_pitch` bytes apart, from `to_offset` on.
struct RowCopy {
  const std::byte* from;
  int64_t rows;
  int64_t row_bytes;
  std::byte* to;
  int64_t to_offset;
  int64_t to_pitch;
};

// Runs one plan's work on a device, in order. Pointers are in the device's memory, and no size is
// zero. Work may still be running when a call returns; `Finish` waits for it.
//
// With a dry workspace a back end runs the same code and allocates the same scratch, but touches no
// data. That is how a plan is checked and sized before it is admitted.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual Workspace& workspace() = 0;
  virtual const Tuning& tuning() const = 0;
  // With fewer elements than this, a job's time goes by its steps more than by the bytes they move.
  virtual int64_t step_bound_length() const = 0;

  // The first k of each segment's stable sort.
  virtual absl::Status Select(const Selection& selection) = 0;
  virtual absl::Status Sort(const Sorting& sorting) = 0;
  virtual absl::Status Rank(const Ranking& ranking) = 0;

  // Needs only the table's salt. A dry run says that all the elements differ.
  virtual absl::StatusOr<int64_t> EstimateDistinct(const Hashing& hashing) = 0;
  // Adds the elements to a table of zeros. It may stop early if the table overflows.
  virtual absl::Status Tally(const Hashing& hashing) = 0;

  // Marks the positions that pass the test; there may be none to try.
  virtual absl::Status Mark(const Test& test, const Marks& marks) = 0;
  // The marked positions in order, and after them the length.
  virtual absl::Status ListMarked(const Marks& marks, IndexWriter positions) = 0;

  virtual absl::Status Map(const Mapping& mapping) = 0;

  virtual absl::Status Gather(const RowGather& gather) = 0;
  virtual absl::Status Scatter(const Scattering& scattering) = 0;
  virtual absl::Status Transpose(const Transposition& transposition) = 0;
  virtual absl::Status CopyRows(const RowCopy& copy) = 0;
  // Replaces each value by the sum of it and those before it, modulo 2^64.
  virtual absl::Status RunningSum(int64_t* values, int64_t count) = 0;
  virtual absl::Status ForEach(int64_t count, const Action& action) = 0;
  // For items that have so many elements in all.
  virtual absl::Status ForEachByTeam(int64_t count, int64_t elements, const TeamAction& action) = 0;
  // Looks for the fault at each position below `count`, without waiting for the outcome.
  virtual absl::Status Watch(int64_t count, const Fault& fault) = 0;
  // Waits for the work so far, and gives the least position that has had a fault since the last
  // call. A dry run finds none.
  virtual absl::StatusOr<std::optional<int64_t>> FirstFault() = 0;

  // Waits for the work so far, and gives the bits of one element. Not for a dry run.
  virtual absl::StatusOr<uint64_t> Read(const std::byte* element, int width) = 0;

  // Waits for all the work so far. Returns the milliseconds from its start to its end, transfers
  // before it left out.
  virtual absl::StatusOr<double> Finish() = 0;

  // Transfers, which any number of threads may call at once. Each returns when it is done with the
  // host's memory. None may be called in a dry run.

  // From any host memory; the pieces are written one after another.
  virtual absl::Status Upload(std::span<const ByteSpan> pieces, std::byte* to) = 0;
  // At most kChunkBytes, to memory of the back end's choosing.
  virtual absl::StatusOr<OwnedBytes> Download(const Buffer& from, int64_t offset,
                                              int64_t bytes) = 0;
  // Either way between the device and host memory, with no staging: fastest for memory that
  // `Device::Register` has seen.
  virtual absl::Status Copy(const std::byte* from, std::byte* to, int64_t bytes) = 0;
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_BACKEND_H_
