// Chooses how to run an elementwise mode.

#include <span>
#include <vector>

#include "engine/cuda/launch.cuh"
#include "engine/cuda/primitives.h"
#include "engine/cuda/quantized/paths.h"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

// So many copies of any row are a whole number of runs.
constexpr int kCopies = 32;

struct RepeatRow {
  Side row;
  uint32_t* words;

  __device__ void operator()(int64_t i) const {
    const int bits = row.type.bits;
    uint32_t word = 0;
    for (int item = 0; item < 32 / bits; ++item) {
      const int64_t at = (i * (32 / bits) + item) % row.count;
      word |= static_cast<uint32_t>(CodeAt(row.codes, bits, /*is_signed=*/false, at))
              << item * bits;
    }
    words[i] = word;
  }
};

bool IsOddRow(const Side& side) {
  const Broadcast& broadcast = side.broadcast;
  return broadcast.rank == 2 && broadcast.advances() && side.count % kCopies != 0 &&
         broadcast.lengths[1].value() >= 8 * kCopies && side.grouping.kind == Grouping::kWhole;
}

}  // namespace

absl::Status Map(Queue& queue, const Mapping& given) {
  Mapping mapping = given;
  std::vector<Buffer> rows;
  for (Side& side : std::span(mapping.operands).first(mapping.operand_count)) {
    if (!IsOddRow(side)) continue;
    const int64_t words = side.count * side.type.bits * kCopies / 32;
    ASSIGN_OR_RETURN(rows.emplace_back(), queue.workspace().AllocateArray<uint32_t>(words));
    LaunchRange(queue, words, RepeatRow{side, rows.back()->data<uint32_t>()});
    side.codes = rows.back()->data();
    side.count *= kCopies;
    side.broadcast = {};
    side.broadcast.AddOuter(side.count, 1);
    side.broadcast.AddOuter(CeilDiv(mapping.result.count, side.count), 0);
  }
  ASSIGN_OR_RETURN(const bool done, MapIfTabular(queue, mapping));
  if (!done && !MapIfAligned(queue, mapping)) MapByPieces(queue, mapping);
  return queue.status();
}

}  // namespace riffle::engine::cuda
