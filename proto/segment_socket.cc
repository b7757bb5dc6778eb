#include "proto/segment_socket.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

#include "proto/status.h"

namespace riffle {
namespace {

// A one-byte message with room for a descriptor.
struct DescriptorMessage {
  DescriptorMessage() = default;
  DescriptorMessage(const DescriptorMessage&) = delete;
  DescriptorMessage& operator=(const DescriptorMessage&) = delete;

  char byte = 0;
  iovec data{.iov_base = &byte, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  // The exact length, without padding, so that the kernel drops any second descriptor.
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = CMSG_LEN(sizeof(int))};
};

}  // namespace

absl::StatusOr<FileDescriptor> ConnectToSegmentSocket(const std::string& socket_path) {
  ASSIGN_OR_RETURN(const sockaddr_un address, UnixSocketAddress(SegmentSocketPath(socket_path)));
  FileDescriptor connection(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    return connection;
  }
  return SystemError(absl::StatusCode::kUnavailable, "cannot share memory with the server");
}

absl::Status SendDescriptor(int socket, int fd) {
  DescriptorMessage message;
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_len = CMSG_LEN(sizeof fd);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  if (TEMP_FAILURE_RETRY(sendmsg(socket, &message.header, MSG_NOSIGNAL)) == 1) {
    return absl::OkStatus();
  }
  return SystemError(absl::StatusCode::kUnavailable, "cannot share memory with the server");
}

FileDescriptor ReceiveDescriptor(int socket) {
  DescriptorMessage message;
  if (recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) < 0) return {};
  const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return {};
  int fd = -1;
  std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
  return FileDescriptor(fd);
}

}  // namespace riffle
