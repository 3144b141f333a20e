// Captures a launch of a real source from a program whose GPU memory is simulated.
#pragma once

#include <fmt/core.h>

#include "capture/save.hpp"
#include "manifest/template.hpp"
#include "support/manifests.hpp"

namespace autotune::test {

class SimulatedProgram final : public capture::PausedProgram {
 public:
  using Allocation = capture::Allocation;

  /// Like the driver's, allocations lie next to each other at multiples of 512 bytes.
  template <class T>
  uint64_t upload(const std::vector<T>& values, Allocation::Kind kind = Allocation::Kind::Device, int32_t device = 0) {
    const Allocation made{kind, device, base + memory_.size(), values.size() * sizeof(T)};
    memory_.append(reinterpret_cast<const char*>(values.data()), made.size);
    memory_.resize((memory_.size() + 511) / 512 * 512);
    return allocations_.emplace_back(made).start;
  }

  template <class T>
  uint64_t define(const std::string& name, const std::vector<T>& values) {
    upload(values);
    return (variables_[name] = allocations_.back()).start;
  }

  /// An allocation that cannot be read.
  void claim(uint64_t start, uint64_t size) { allocations_.push_back({Allocation::Kind::Device, 0, start, size}); }

  template <class T>
  T* at(uint64_t address) {
    return reinterpret_cast<T*>(&memory_.at(address - base));
  }

  std::pair<Allocation, size_t> locate(std::span<const uint64_t> addresses) override {
    for (size_t i = 0; i < addresses.size(); ++i) {
      for (const Allocation& each : allocations_) {
        if (addresses[i] - each.start < each.size) return {each, i};
      }
    }
    return {{}, addresses.size()};
  }

  Allocation find_variable(const std::string& name) override { return variables_[name]; }
  void read(uint64_t address, std::span<char> bytes) override {
    memory_.copy(bytes.data(), bytes.size(), address - base);
  }
  capture::TextureShape describe_texture(uint64_t texture) override { return textures.at(texture); }
  void run() override { kernel(); }

  std::string read_array(uint64_t texture, uint64_t texel_bytes) override {
    const CUDA_ARRAY3D_DESCRIPTOR& array = textures.at(texture).array;
    return std::string(array.Width * array.Height * texel_bytes, 't');
  }

  std::function<void()> kernel = [] {};
  std::map<uint64_t, capture::TextureShape> textures;

 private:
  static constexpr uint64_t base = 0x7f00'0000'0000;

  std::string memory_;
  std::vector<Allocation> allocations_;
  std::map<std::string, Allocation> variables_;
};

class SimulatedLaunch : public testing::Test, private Builder {
 protected:
  /// Returns the manifest's text, once its kernel and its checks have compiled.
  template <class... Arguments>
  std::string save(const std::string& source, const Arguments&... arguments) {
    write_file(settings_.source, source);
    launch_.arguments = {capture::Message::of(arguments)...};
    saved_ = capture::CaptureWriter(settings_).save(program_, launch_, nullptr, *this);
    const auto kernel = load_kernel(saved_.manifest);
    const Problem problem{std::string(kernel->name()), {}, *kernel->manifest().default_shape};
    const Templates templates = kernel->templates(problem, typical_device("sm_90"));
    replay_ = kernel->test_case(problem, typical_device("sm_90"));
    for (const Plan& plan : {templates[0]->plan(templates[0]->defaults().at(0)), replay_.check}) {
      for (const Launch& launch : plan.launches) compiler_.cubin(launch.kernel);
    }
    return read_file(saved_.manifest);
  }

  template <class... Arguments>
  std::string refusal(const std::string& source, const Arguments&... arguments) {
    try {
      return "saved: " + save(source, arguments...);
    } catch (const Failure& failure) {
      EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_.path()), {}), 1) << "only the source is left";
      return failure.what();
    }
  }

  const Buffer& replayed(const std::string& name) const {
    return replay_.buffers.at(
        static_cast<size_t>(std::ranges::find(replay_.buffers, name, &Buffer::name) - replay_.buffers.begin()));
  }

  /// What a replay finds where a buffer's pointer leads.
  template <class T>
  T through(const std::string& name, int64_t at) const {
    const std::vector<StoredPointer> pointers = replayed(name).pointers();
    const StoredPointer& pointer =
        pointers.at(static_cast<size_t>(std::ranges::find(pointers, at, &StoredPointer::at) - pointers.begin()));
    const std::string bytes =
        read_file(std::ranges::find(replay_.buffers, pointer.slot, &Buffer::slot)->fill.file.path);
    return capture::Message(bytes.substr(static_cast<size_t>(pointer.offset))).take<T>();
  }

  TemporaryFolder folder_;
  SimulatedProgram program_;
  capture::CaptureSettings settings_{.kernel = "k", .source = folder_ / "k.cu", .out = folder_ / "out"};
  capture::SeenLaunch launch_{"k", {.grid = {4, 1, 1}, .block = {32, 1, 1}, .architecture = 90}};
  capture::SavedCapture saved_;
  TestCase replay_;

 private:
  std::string compiler_name() const override { return compiler_.name(); }
  size_t jobs() const override { return 1; }
  bool has(const std::string& /*kernel_id*/) const override { return false; }
  std::shared_future<Build> submit(const Kernel& kernel) override {
    return std::async(std::launch::deferred, [this, kernel] { return compiler_.build(kernel); });
  }

  Compiler compiler_{{"", "", "/usr/local/cuda"}};
};

}  // namespace autotune::test
