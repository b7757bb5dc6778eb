// The CPU as a device. Its back end works on the calling thread, with oneTBB's help for large jobs.

#include "engine/device.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "engine/cpu/hash.h"
#include "engine/cpu/map.h"
#include "engine/cpu/marks.h"
#include "engine/cpu/move.h"
#include "engine/cpu/parallel.h"
#include "engine/cpu/ranges.h"
#include "engine/cpu/ranks.h"
#include "engine/cpu/select.h"
#include "engine/cpu/sort.h"
#include "proto/clock.h"
#include "proto/host_memory.h"
#include "proto/status.h"

namespace riffle::engine {
namespace cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  CpuBackend(const Tuning& tuning, Workspace workspace)
      : tuning_(tuning), grain_(tuning.cpu.grain), workspace_(std::move(workspace)) {}

  Workspace& workspace() override { return workspace_; }
  const Tuning& tuning() const override { return tuning_; }
  int64_t step_bound_length() const override { return tuning_.cpu.step_bound_length; }

  absl::Status Select(const Selection& selection) override {
    StartClock();
    return cpu::Select(selection, tuning_, workspace_);
  }
  absl::Status Sort(const Sorting& sorting) override {
    StartClock();
    return cpu::Sort(sorting, tuning_, workspace_);
  }
  absl::Status Rank(const Ranking& ranking) override {
    StartClock();
    return cpu::Rank(ranking, tuning_, workspace_);
  }
  absl::StatusOr<int64_t> EstimateDistinct(const Hashing& hashing) override {
    int64_t estimate = hashing.count;
    RETURN_IF_ERROR(Do([&] { estimate = cpu::EstimateDistinct(hashing, grain_); }));
    return estimate;
  }
  absl::Status Tally(const Hashing& hashing) override {
    return Do([&] { cpu::Tally(hashing, grain_); });
  }
  absl::Status Mark(const Test& test, const Marks& marks) override {
    return Do([&] { cpu::Mark(test, marks, grain_); });
  }
  absl::Status ListMarked(const Marks& marks, IndexWriter positions) override {
    return Do([&] { cpu::ListMarked(marks, positions, grain_); });
  }
  absl::Status Map(const Mapping& mapping) override {
    return Do([&] { cpu::Map(mapping, grain_); });
  }
  absl::Status Gather(const RowGather& gather) override {
    return Do([&] {
      if (!cpu::Gather(gather, grain_)) first_fault_ = 0;
    });
  }
  absl::Status Scatter(const Scattering& scattering) override {
    return ForEach(scattering.count, scattering);
  }
  absl::Status Transpose(const Transposition& transposition) override {
    return Do([&] { cpu::Transpose(transposition, grain_); });
  }
  absl::Status CopyRows(const RowCopy& copy) override {
    return Do([&] { cpu::CopyRows(copy, grain_); });
  }
  absl::Status RunningSum(int64_t* values, int64_t count) override {
    auto* wrapping = reinterpret_cast<uint64_t*>(values);
    return Do([&] { std::inclusive_scan(wrapping, wrapping + count, wrapping); });
  }
  absl::Status ForEach(int64_t count, const Action& action) override {
    return Do([&] { cpu::ForEach(count, action, grain_); });
  }
  absl::Status ForEachByTeam(int64_t count, int64_t elements, const TeamAction& action) override {
    return Do([&] { cpu::ForEachByTeam(count, action, grain_ / (elements / count + 1)); });
  }
  absl::Status Watch(int64_t count, const Fault& fault) override {
    return Do([&] {
      const std::optional<int64_t> found = cpu::FindFirst(count, fault, grain_);
      if (found) first_fault_ = std::min(*found, first_fault_.value_or(*found));
    });
  }
  absl::StatusOr<std::optional<int64_t>> FirstFault() override {
    return std::exchange(first_fault_, std::nullopt);
  }

  absl::StatusOr<uint64_t> Read(const std::byte* element, int width) override {
    uint64_t bits = 0;
    std::memcpy(&bits, element, width);
    return bits;
  }

  absl::StatusOr<double> Finish() override {
    if (!started_) return 0.0;
    return Milliseconds(Clock::now() - *started_);
  }

  absl::Status Upload(std::span<const ByteSpan> pieces, std::byte* to) override {
    CopyPieces(pieces, to);
    return absl::OkStatus();
  }

  absl::StatusOr<OwnedBytes> Download(const Buffer& from, int64_t offset, int64_t bytes) override {
    return OwnedBytes{ByteSpan(from->data() + offset, bytes), from};
  }

  absl::Status Copy(const std::byte* from, std::byte* to, int64_t bytes) override {
    cpu::CopyRows({.from = from, .rows = 1, .row_bytes = bytes, .to = to}, grain_);
    return absl::OkStatus();
  }

 private:
  void StartClock() {
    if (!started_) started_ = Clock::now();
  }

  // Work that needs no scratch and cannot fail.
  absl::Status Do(absl::FunctionRef<void()> work) {
    if (workspace_.dry()) return absl::OkStatus();
    StartClock();
    work();
    return absl::OkStatus();
  }

  const Tuning& tuning_;
  const int64_t grain_;
  Workspace workspace_;
  std::optional<Clock::time_point> started_;
  std::optional<int64_t> first_fault_;
};

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(const DeviceOptions& options)
      : info_{.id = "cpu",
              .name = Text(Workers(), " cores"),
              // Half, since clients on the same host hold their own copies.
              .memory_limit = options.memory_limit.value_or(UsableHostBytes() / 2)},
        tuning_(options.tuning),
        memory_(info_.memory_limit) {}

  const DeviceInfo& info() const override { return info_; }

  absl::StatusOr<std::unique_ptr<Backend>> NewBackend(Reservation* reservation) override {
    const auto allocate = [this](int64_t bytes) {
      absl::StatusOr<std::shared_ptr<std::byte>> block = memory_.Allocate(bytes);
      if (block.ok() && tuning_.poison) std::memset(block->get(), kPoisonByte, bytes);
      return block;
    };
    return std::make_unique<CpuBackend>(tuning_, Workspace(allocate, reservation));
  }

  std::shared_ptr<std::byte> Register(std::shared_ptr<std::byte> memory, int64_t) override {
    return memory;
  }

  void Trim() override { memory_.Trim(); }
  absl::Status health() const override { return absl::OkStatus(); }

 private:
  const DeviceInfo info_;
  const Tuning tuning_;
  HostMemory memory_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Device> OpenCpu(const DeviceOptions& options) {
  return std::make_unique<cpu::CpuDevice>(options);
}

}  // namespace riffle::engine
