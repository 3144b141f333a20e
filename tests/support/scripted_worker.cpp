// Stands in for the GPU worker. A contestant's template name says what happens to it.
#include <unistd.h>

#include <csignal>
#include <thread>

#include "process/child.hpp"
#include "worker/messages.hpp"

int main() {
  using namespace autotune;
  bool is_prepared = false;
  answer_parent([&](const std::string& question) {
    const auto order = decode<Order>(question);
    if (order.verb == Order::Verb::Prepare) is_prepared = true;
    if (!is_prepared) return encode(Answer{.failed = true, .message = "not prepared"});
    Answer answer;
    for (const Contestant& contestant : order.contestants) {
      const std::string& fate = contestant.template_name;
      if (fate == "dies") std::raise(SIGKILL);
      if (fate == "hangs") std::this_thread::sleep_for(std::chrono::seconds(20));
      if (fate == "faults") return encode(Answer{.failed = true, .cause = Cause::Cuda, .message = "illegal access"});
      answer.outcomes.push_back({Status::Timed, {.seconds = 1e-3}, std::to_string(getpid())});
    }
    return encode(answer);
  });
}
