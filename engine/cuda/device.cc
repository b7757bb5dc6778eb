// A GPU as a device: a pool of streams, a pool of memory, and pinned staging.

#include "engine/device.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "engine/cuda/pool.h"
#include "engine/cuda/primitives.h"
#include "engine/cuda/queue.h"
#include "engine/cuda/staging.h"
#include "proto/status.h"

namespace riffle::engine {
namespace cuda {
namespace {

constexpr int kWarmStreams = 8;
// A copy engine finishes one copy before it turns to another stream's.
constexpr int64_t kLongestCopy = 8 * kMiB;

// The stream in whose order a plan's memory is freed: the plan's own while it runs, so that its
// later steps can reuse the memory, and an idle one afterwards.
using FreeingStream = std::atomic<cudaStream_t>;

// What the back ends of one card share.
struct Card {
  // The current device is a property of the calling thread.
  void Bind() const { cudaSetDevice(ordinal); }

  int ordinal = 0;
  Hardware hardware;
  Tuning tuning;
  MemoryPool memory;
  Stream idle_stream;
  Pool<TimedStream> streams{TimedStream::Create};
  Pool<Event> events{[] { return NewEvent(cudaEventDisableTiming); }};
  Staging staging;
};

Workspace::Source MemorySource(Card& card, std::shared_ptr<FreeingStream> stream) {
  return [&card,
          stream = std::move(stream)](int64_t bytes) -> absl::StatusOr<std::shared_ptr<std::byte>> {
    void* memory = nullptr;
    RETURN_IF_ERROR(
        Check(cudaMallocFromPoolAsync(&memory, bytes, card.memory.get(), *stream), "to allocate"));
    if (card.tuning.poison) cudaMemsetAsync(memory, kPoisonByte, bytes, *stream);
    return std::shared_ptr<std::byte>(static_cast<std::byte*>(memory),
                                      [&card, stream](std::byte* block) {
                                        card.Bind();
                                        cudaFreeAsync(block, *stream);
                                      });
  };
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(Card& card, const std::shared_ptr<TimedStream>& stream, Reservation* reservation)
      : card_(card),
        freeing_(std::make_shared<FreeingStream>(stream ? stream->stream.get() : nullptr)),
        queue_(card.hardware, card.tuning, stream,
               Workspace(MemorySource(card, freeing_), reservation)) {}

  CudaBackend(const CudaBackend&) = delete;
  CudaBackend& operator=(const CudaBackend&) = delete;

  // A cancelled plan's memory is not given up until the card has finished with it.
  ~CudaBackend() override {
    if (queue_.dry()) return;
    Check(cudaStreamSynchronize(queue_.stream()), "to finish a plan").IgnoreError();
    *freeing_ = card_.idle_stream.get();
  }

  Workspace& workspace() override { return queue_.workspace(); }
  const Tuning& tuning() const override { return queue_.tuning(); }
  int64_t step_bound_length() const override { return tuning().cuda.step_bound_length; }

  absl::Status Select(const Selection& selection) override {
    return cuda::Select(queue_, selection);
  }
  absl::Status Sort(const Sorting& sorting) override { return cuda::Sort(queue_, sorting); }
  absl::Status Rank(const Ranking& ranking) override { return cuda::Rank(queue_, ranking); }
  absl::StatusOr<int64_t> EstimateDistinct(const Hashing& hashing) override {
    return cuda::EstimateDistinct(queue_, hashing);
  }
  absl::Status Tally(const Hashing& hashing) override { return cuda::Tally(queue_, hashing); }
  absl::Status Mark(const Test& test, const Marks& marks) override {
    return cuda::Mark(queue_, test, marks);
  }
  absl::Status ListMarked(const Marks& marks, IndexWriter positions) override {
    return cuda::ListMarked(queue_, marks, positions);
  }
  absl::Status Map(const Mapping& mapping) override { return cuda::Map(queue_, mapping); }
  absl::Status Gather(const RowGather& gather) override { return cuda::Gather(queue_, gather); }
  absl::Status Scatter(const Scattering& scattering) override {
    return cuda::Scatter(queue_, scattering);
  }
  absl::Status Transpose(const Transposition& transposition) override {
    return cuda::Transpose(queue_, transposition);
  }
  absl::Status CopyRows(const RowCopy& copy) override { return cuda::CopyRows(queue_, copy); }
  absl::Status RunningSum(int64_t* values, int64_t count) override {
    return cuda::RunningSum(queue_, values, count);
  }
  absl::Status ForEach(int64_t count, const Action& action) override {
    return cuda::ForEach(queue_, count, action);
  }
  absl::Status ForEachByTeam(int64_t count, int64_t elements, const TeamAction& action) override {
    return cuda::ForEachByTeam(queue_, count, elements, action);
  }
  absl::Status Watch(int64_t count, const Fault& fault) override {
    return cuda::Watch(queue_, count, fault);
  }
  absl::StatusOr<std::optional<int64_t>> FirstFault() override { return queue_.FirstFault(); }
  absl::StatusOr<uint64_t> Read(const std::byte* element, int width) override {
    uint64_t bits = 0;
    RETURN_IF_ERROR(queue_.Read(element, &bits, width));
    return bits;
  }
  absl::StatusOr<double> Finish() override { return queue_.Finish(); }

  absl::Status Upload(std::span<const ByteSpan> pieces, std::byte* to) override {
    card_.Bind();
    return card_.staging.Upload(pieces, to, queue_.stream());
  }

  absl::StatusOr<OwnedBytes> Download(const Buffer& from, int64_t offset, int64_t bytes) override {
    card_.Bind();
    return card_.staging.Download(from->data() + offset, bytes, queue_.stream());
  }

  absl::Status Copy(const std::byte* from, std::byte* to, int64_t bytes) override {
    card_.Bind();
    // An event, since waiting for the stream would wait for other threads' later copies too.
    ASSIGN_OR_RETURN(const std::shared_ptr<Event> copied, card_.events.Borrow());
    for (int64_t at = 0; at < bytes; at += kLongestCopy) {
      RETURN_IF_ERROR(Check(cudaMemcpyAsync(to + at, from + at, std::min(kLongestCopy, bytes - at),
                                            cudaMemcpyDefault, queue_.stream()),
                            "to copy"));
    }
    RETURN_IF_ERROR(Check(cudaEventRecord(copied->get(), queue_.stream()), "to copy"));
    return Check(cudaEventSynchronize(copied->get()), "to copy");
  }

 private:
  Card& card_;
  std::shared_ptr<FreeingStream> freeing_;
  Queue queue_;
};

absl::StatusOr<MemoryPool> NewMemoryPool(int ordinal) {
  const cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned,
                                    .location = {cudaMemLocationTypeDevice, ordinal}};
  cudaMemPool_t handle = nullptr;
  RETURN_IF_ERROR(Check(cudaMemPoolCreate(&handle, &properties), "to create a memory pool"));
  MemoryPool pool(handle);
  // By default a pool gives its memory back at every synchronisation.
  uint64_t keep_all = UINT64_MAX;
  RETURN_IF_ERROR(Check(cudaMemPoolSetAttribute(handle, cudaMemPoolAttrReleaseThreshold, &keep_all),
                        "to configure a memory pool"));
  return pool;
}

class CudaDevice final : public Device {
 public:
  absl::Status Open(int ordinal, const DeviceOptions& options) {
    cudaDeviceProp properties{};
    RETURN_IF_ERROR(Check(cudaSetDevice(ordinal), Text("to open GPU ", ordinal)));
    RETURN_IF_ERROR(Check(cudaGetDeviceProperties(&properties, ordinal), "to describe the GPU"));
    RETURN_IF_ERROR(CheckKernelsLoad());
    card_.ordinal = ordinal;
    card_.tuning = options.tuning;
    card_.hardware = {properties.multiProcessorCount,
                      static_cast<int>(properties.sharedMemPerBlockOptin) - kStaticSharedBytes};
    ASSIGN_OR_RETURN(card_.memory, NewMemoryPool(ordinal));
    ASSIGN_OR_RETURN(card_.idle_stream, NewStream());
    RETURN_IF_ERROR(card_.streams.Stock(kWarmStreams));
    RETURN_IF_ERROR(card_.staging.Warm());

    size_t free = 0;
    size_t total = 0;
    RETURN_IF_ERROR(Check(cudaMemGetInfo(&free, &total), "to measure the GPU's memory"));
    info_ = {.id = Text("cuda:", ordinal),
             .name = properties.name,
             .memory_limit = options.memory_limit.value_or(free / 10 * 9)};
    if (std::cmp_less_equal(info_.memory_limit, total)) return absl::OkStatus();
    return Invalid("the memory limit is ", FormatBytes(info_.memory_limit), ", but the ",
                   info_.name, " has ", FormatBytes(static_cast<int64_t>(total)));
  }

  const DeviceInfo& info() const override { return info_; }

  absl::StatusOr<std::unique_ptr<Backend>> NewBackend(Reservation* reservation) override {
    std::shared_ptr<TimedStream> stream;
    if (reservation != nullptr) {
      card_.Bind();
      ASSIGN_OR_RETURN(stream, card_.streams.Borrow());
    }
    return std::make_unique<CudaBackend>(card_, stream, reservation);
  }

  std::shared_ptr<std::byte> Register(std::shared_ptr<std::byte> memory, int64_t bytes) override {
    card_.Bind();
    std::byte* start = memory.get();
    // Memory that cannot be pinned can still be copied, only slower.
    if (!Check(cudaHostRegister(start, bytes, cudaHostRegisterDefault), "to pin").ok())
      return memory;
    return {start, [this, memory = std::move(memory)](std::byte* pinned) mutable {
              card_.Bind();
              cudaHostUnregister(pinned);
              memory.reset();
            }};
  }

  void Trim() override {}
  absl::Status health() const override { return ContextHealth(); }

 private:
  Card card_;
  DeviceInfo info_;
};

}  // namespace
}  // namespace cuda

absl::StatusOr<std::unique_ptr<Device>> OpenCuda(int ordinal, const DeviceOptions& options) {
  // CUDA reads this when it starts. Loading a kernel at its first use would stall every stream.
  setenv("CUDA_MODULE_LOADING", "EAGER", /*replace=*/0);
  auto device = std::make_unique<cuda::CudaDevice>();
  RETURN_IF_ERROR(device->Open(ordinal, options));
  return device;
}

}  // namespace riffle::engine
