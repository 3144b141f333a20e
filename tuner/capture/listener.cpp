#include "capture/listener.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace autotune::capture {
namespace {

/// A socket's path may have only about 100 bytes.
std::filesystem::path short_temporary_folder() {
  std::error_code unknown;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(unknown);
  return folder.is_absolute() && folder.native().size() < 70 ? folder : "/tmp";
}

}  // namespace

Listener::Listener(Handler handler)
    : handler_(std::move(handler)),
      folder_(short_temporary_folder(), std::filesystem::perms::owner_all),
      socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path().native().copy(address.sun_path, sizeof address.sun_path - 1);
  if (bind(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 || listen(socket_, SOMAXCONN) != 0) {
    const int error = errno;
    close(socket_);
    throw std::system_error(error, std::generic_category(), "cannot listen at " + path().string());
  }
}

void Listener::start() {
  thread_ = std::jthread([this](const std::stop_token& stop) { take_connections(stop); });
}

Listener::~Listener() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
  close(socket_);
}

void Listener::take_connections(const std::stop_token& stop) const {
  constexpr int slice_milliseconds = 25;
  while (true) {
    const bool is_last = stop.stop_requested();
    pollfd waiting{socket_, POLLIN, 0};
    const int connection =
        poll(&waiting, 1, is_last ? 0 : slice_milliseconds) > 0 ? accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC) : -1;
    if (connection >= 0) handler_(Channel(connection), stop);
    if (connection < 0 && is_last) return;
  }
}

}  // namespace autotune::capture
