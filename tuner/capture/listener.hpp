#pragma once

#include <functional>
#include <thread>

#include "capture/draft_folder.hpp"
#include "process/channel.hpp"

namespace autotune::capture {

/// A Unix socket that only this user can reach, and a thread that takes its connections one at a time.
class Listener {
 public:
  using Handler = std::function<void(const Channel&, const std::stop_token&)>;

  /// The handler must not throw.
  explicit Listener(Handler handler);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  /// Handles the connections that are waiting first.
  ~Listener();

  /// Until then, connections wait.
  void start();

  std::filesystem::path path() const { return folder_.path() / "socket"; }

 private:
  void take_connections(const std::stop_token& stop) const;

  Handler handler_;
  DraftFolder folder_;
  int socket_;
  std::jthread thread_;
};

}  // namespace autotune::capture
