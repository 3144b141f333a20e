#pragma once

#include <optional>

#include "capture/protocol.hpp"

namespace autotune::capture {

/// Reports one event to the tuner. If the tuner is gone, nothing is sent or received, and the program runs on.
class Connection {
 public:
  explicit Connection(const std::string& event);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  void send(const std::string& message) const;
  std::optional<Message> receive() const;

 private:
  bool read_exactly(void* data, size_t size) const;

  int socket_;
};

/// For an event that has no reply.
inline void report(const std::string& event) { const Connection connection(event); }

}  // namespace autotune::capture
