// Follows a program's events until the wanted launch comes, and saves that one.
#pragma once

#include <map>
#include <set>

#include "capture/save.hpp"

namespace autotune::capture {

class LaunchWatch {
 public:
  /// Called from the thread that handles the events, as soon as the launch has been saved or refused.
  struct Events {
    std::function<void(const SavedCapture&)> on_saved;
    std::function<void(const std::string&)> on_refused;
  };

  /// `start_compiler` is called only when the launch has come.
  LaunchWatch(CaptureSettings settings, std::function<std::unique_ptr<Builder>()> start_compiler, Events events);

  /// Takes the one event of a connection from the injected library.
  void handle(const Channel& channel, const std::stop_token& stop);

  enum class State : uint8_t { Waiting, Saved, Refused };
  State state() const { return state_; }

  /// For a program that has ended while this is still waiting.
  std::string why_nothing_came() const;

 private:
  void on_event(Message event, const Channel& channel, const std::stop_token& stop);
  Request on_launch(const std::string& kernel, bool is_in_graph, const Channel& channel, const std::stop_token& stop);

  CaptureWriter writer_;
  std::function<std::unique_ptr<Builder>()> start_compiler_;
  Events events_;
  State state_ = State::Waiting;

  bool has_started_ = false;
  std::string cannot_watch_;
  bool has_launched_graph_ = false;
  std::set<std::string> other_kernels_;
  int64_t launches_ = 0;
  int64_t launches_in_graphs_ = 0;

  /// A module is taken to hold what the thread that loads it has just compiled.
  std::map<int64_t, Compilation> by_thread_;
  std::map<std::pair<int64_t, uint64_t>, Compilation> by_module_;  // With its process.
};

}  // namespace autotune::capture
