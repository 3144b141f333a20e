#include "capture/watch.hpp"

#include <fmt/format.h>

#include "capture/remote_program.hpp"
#include "capture/source/names.hpp"
#include "text/format.hpp"

namespace autotune::capture {

LaunchWatch::LaunchWatch(CaptureSettings settings, std::function<std::unique_ptr<Builder>()> start_compiler,
                         Events events)
    : writer_(std::move(settings)), start_compiler_(std::move(start_compiler)), events_(std::move(events)) {}

void LaunchWatch::handle(const Channel& channel, const std::stop_token& stop) {
  // The program takes a connection that closes without a reply for `IgnoreAll`.
  try {
    std::optional<std::string> event = channel.receive(Clock::time_point::max(), stop);
    if (event && state_ == State::Waiting) on_event(Message(std::move(*event)), channel, stop);
  } catch (const std::exception& error) {
    state_ = State::Refused;
    events_.on_refused(error.what());
  }
}

void LaunchWatch::on_event(Message event, const Channel& channel, const std::stop_token& stop) {
  switch (event.take<Event>()) {
    case Event::Started:
      has_started_ = true;
      if (auto problem = event.take<std::string>(); !problem.empty()) cannot_watch_ = std::move(problem);
      return;
    case Event::Compiled: {
      Compilation& compilation = by_thread_[event.take<int64_t>()];
      compilation = {event.take<std::string>(), event.take<std::vector<std::string>>()};
      return;
    }
    case Event::Loaded: {
      auto compiled = by_thread_.extract(event.take<int64_t>());
      const std::pair<int64_t, uint64_t> module{event.take<int64_t>(), event.take<uint64_t>()};
      by_module_.erase(module);  // An unloaded module's handle may be used again.
      if (compiled) by_module_[module] = std::move(compiled.mapped());
      return;
    }
    case Event::GraphLaunched:
      has_launched_graph_ = true;
      return;
    case Event::Launching:
      const auto kernel = event.take<std::string>();
      channel.send(Message::of(on_launch(kernel, event.take<bool>(), channel, stop)));
  }
}

Request LaunchWatch::on_launch(const std::string& kernel, bool is_in_graph, const Channel& channel,
                               const std::stop_token& stop) {
  if (!is_named(kernel, writer_.settings().kernel)) {
    other_kernels_.insert(source_name(kernel));
    return Request::IgnoreKernel;
  }
  ++(is_in_graph ? launches_in_graphs_ : launches_);
  if (is_in_graph || launches_ < writer_.settings().launch) return Request::Continue;

  RemoteProgram program(channel, stop);
  const SeenLaunch launch = program.describe(kernel);
  const auto compiled = by_module_.find({launch.shape.process, launch.shape.module});
  const SavedCapture saved =
      writer_.save(program, launch, compiled != by_module_.end() ? &compiled->second : nullptr, *start_compiler_());
  state_ = State::Saved;
  events_.on_saved(saved);
  return Request::IgnoreAll;
}

std::string LaunchWatch::why_nothing_came() const {
  constexpr size_t most_listed = 100;
  constexpr size_t most_letters = 200;
  const CaptureSettings& settings = writer_.settings();
  if (!has_started_) return "the program did not initialise CUDA";
  if (!cannot_watch_.empty()) return "the program's launches could not be watched: " + cannot_watch_;
  if (launches_ > 0) {
    return fmt::format("--launch is {}, but {} was launched only {}{}", settings.launch, settings.kernel,
                       format_count(static_cast<size_t>(launches_), "time"),
                       launches_in_graphs_ > 0 ? " outside CUDA graphs" : "");
  }
  if (launches_in_graphs_ > 0)
    return settings.kernel + " was launched only into a CUDA graph, which cannot be captured; run it once without";

  std::string text = fmt::format("no kernel named {} was launched", settings.kernel);
  if (has_launched_graph_) text += " outside CUDA graphs, whose kernels cannot be captured";
  text += other_kernels_.empty() ? ", and no other" : ". These were:";
  for (size_t listed = 0; const std::string& name : other_kernels_) {
    if (listed++ == most_listed) return text + fmt::format("\n  and {} more", other_kernels_.size() - most_listed);
    text += "\n  " + (name.size() > most_letters ? name.substr(0, most_letters) + "..." : name);
  }
  return text;
}

}  // namespace autotune::capture
