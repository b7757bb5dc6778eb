// gRPC calls that block, yet always return in time.
//
// gRPC does not end a write to a frozen peer, even when the call is cancelled. So an operation that
// outlasts its patience is left to a background thread, and the caller goes on.

#ifndef RIFFLE_CLIENT_RPC_H_
#define RIFFLE_CLIENT_RPC_H_

#include <google/protobuf/message.h>
#include <grpcpp/support/byte_buffer.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/link.h"
#include "client/patience.h"

namespace riffle::internal {

using Channel = std::shared_ptr<const Link>;

// The full name of one of RiffleService's methods.
inline std::string MethodName(const char* method) {
  return std::string("/riffle.v1.RiffleService/") + method;
}

class Rpc {
 public:
  Rpc(Channel channel, std::string method, Patience& patience);
  Rpc(const Rpc&) = delete;
  Rpc& operator=(const Rpc&) = delete;
  // Cancels the call, unless it has ended.
  ~Rpc();

  // Either this alone, for a unary method...
  absl::Status Call(const google::protobuf::Message& request, google::protobuf::Message& response);

  // ...or these, for a stream. If the call ends early, they give the reason.
  absl::Status Open(const google::protobuf::Message& first_message);
  absl::Status Write(const grpc::ByteBuffer& frame);
  absl::Status Send(const google::protobuf::Message& message);
  // For a message that the server may answer by ending the call; the reads that follow will tell.
  absl::Status Offer(const google::protobuf::Message& message);
  // The same for the last message, or none.
  absl::Status SendLast(const google::protobuf::Message* message);
  absl::Status Receive(google::protobuf::Message& message);
  // Nothing, once the call has ended well.
  absl::StatusOr<std::optional<grpc::ByteBuffer>> Read();

 private:
  struct State;

  // Waits for the one pending operation, and says whether it succeeded.
  absl::StatusOr<bool> Await();
  absl::Status AwaitWrite();
  absl::Status Finish();
  absl::Status FinalStatus();

  Patience& patience_;
  std::shared_ptr<State> state_;
  bool pending_ = false;
  bool finished_ = false;
};

// For a reply that the protocol does not allow.
absl::Status Unexpected(std::string_view what);

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_RPC_H_
