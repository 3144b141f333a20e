#include "capture/remote_program.hpp"

#include <algorithm>

#include "capture/source/cubin.hpp"
#include "support/failure.hpp"

namespace autotune::capture {

Message RemoteProgram::ask(const std::string& request) {
  channel_.send(request);
  std::optional<std::string> bytes = channel_.receive(Clock::time_point::max(), stop_);
  if (!bytes) throw Failure(Cause::Cuda, "the program ended while its launch was being saved");
  Message answer(std::move(*bytes));
  if (const auto error = answer.take<std::string>(); !error.empty()) throw Failure(Cause::Cuda, error);
  return answer;
}

SeenLaunch RemoteProgram::describe(const std::string& kernel) {
  Message answer = ask(Message::of(Request::Describe));
  SeenLaunch launch{kernel, answer.take<LaunchShape>(), answer.take<std::vector<std::string>>()};
  for (const std::string& cubin : answer.take<std::vector<std::string>>()) {
    if (cubin.find(kernel) != std::string::npos)
      std::ranges::move(variables_in(cubin), std::back_inserter(launch.anonymous_variables));
  }
  return launch;
}

std::pair<Allocation, size_t> RemoteProgram::locate(std::span<const uint64_t> addresses) {
  Message answer = ask(Message::of(Request::Locate, std::vector(addresses.begin(), addresses.end())));
  return {answer.take<Allocation>(), answer.take<uint64_t>()};
}

Allocation RemoteProgram::find_variable(const std::string& mangled_name) {
  Message answer = ask(Message::of(Request::FindVariable, mangled_name));
  Allocation found{.start = answer.take<uint64_t>(), .size = answer.take<uint64_t>()};
  if (found.start != 0) found.kind = Allocation::Kind::Device;
  return found;
}

void RemoteProgram::read(uint64_t address, std::span<char> bytes) {
  constexpr size_t piece_bytes = 4 << 20;
  for (size_t done = 0; done < bytes.size(); done += piece_bytes) {
    const uint64_t size = std::min(piece_bytes, bytes.size() - done);
    ask(Message::of(Request::Read, address + done, size)).take<std::string>().copy(&bytes[done], size);
  }
}

TextureShape RemoteProgram::describe_texture(uint64_t texture) {
  return ask(Message::of(Request::DescribeTexture, texture)).take<TextureShape>();
}

std::string RemoteProgram::read_array(uint64_t texture, uint64_t texel_bytes) {
  return ask(Message::of(Request::ReadArray, texture, texel_bytes)).take<std::string>();
}

void RemoteProgram::run() { ask(Message::of(Request::Run)); }

}  // namespace autotune::capture
