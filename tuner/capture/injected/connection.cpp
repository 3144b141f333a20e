#include "capture/injected/connection.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace autotune::capture {

Connection::Connection(const std::string& event) : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (const char* path = secure_getenv(socket_variable))
    std::strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  if (TEMP_FAILURE_RETRY(connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address)) == 0) send(event);
}

Connection::~Connection() { close(socket_); }

void Connection::send(const std::string& message) const {
  const std::string size = Message::of(uint64_t{message.size()});
  for (std::string_view rest : {std::string_view(size), std::string_view(message)}) {
    while (!rest.empty()) {
      const ssize_t sent = TEMP_FAILURE_RETRY(::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL));
      if (sent < 0) return;
      rest.remove_prefix(static_cast<size_t>(sent));
    }
  }
}

std::optional<Message> Connection::receive() const {
  uint64_t size = 0;
  if (!read_exactly(&size, sizeof size)) return std::nullopt;
  std::string bytes(size, '\0');
  return read_exactly(bytes.data(), size) ? std::optional(Message(std::move(bytes))) : std::nullopt;
}

bool Connection::read_exactly(void* data, size_t size) const {
  for (size_t done = 0; done < size;) {
    const ssize_t received = TEMP_FAILURE_RETRY(recv(socket_, static_cast<char*>(data) + done, size - done, 0));
    if (received <= 0) return false;
    done += static_cast<size_t>(received);
  }
  return true;
}

}  // namespace autotune::capture
