// Spreads one direction of a transfer over a call's own stream and some that join it.

#ifndef RIFFLE_CLIENT_LANES_H_
#define RIFFLE_CLIENT_LANES_H_

#include "client/connection.h"
#include "client/rpc.h"
#include "riffle/v1/service.pb.h"

namespace riffle::internal {

// The work of a transfer, which its lanes share out by taking the next piece. Thread-safe.
class Transfer {
 public:
  virtual ~Transfer() = default;

  virtual int lanes() const = 0;
  virtual Progress progress() const = 0;

  // Moves pieces over the stream until none is left. Lanes are numbered from 0, the call's own.
  virtual absl::Status Carry(Rpc& stream, int lane) = 0;

  // Whether a lane that has not yet joined may as well give up.
  virtual bool exhausted() const = 0;
};

// How many lanes to use for so many bytes.
int LanesFor(const Connection& connection, int64_t bytes);

// Returns when every lane has ended, with the number that took part. A lane that cannot join is no
// error; one that fails after it has joined may have lost a piece, and is.
absl::StatusOr<int> RunLanes(Connection& connection, Transfer& transfer, Rpc& own_stream,
                             const v1::Ticket& ticket, Patience& patience);

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_LANES_H_
