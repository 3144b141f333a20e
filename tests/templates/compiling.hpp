// Compiles built-in kernels with a chosen major version of NVRTC.
#pragma once

#include <fmt/core.h>

#include <memory>
#include <random>

#include "compile/nvrtc.hpp"
#include "core/device.hpp"
#include "core/plan.hpp"
#include "support/matchers.hpp"

namespace autotune::test {

/// Null if that version is not installed.
inline std::unique_ptr<const Nvrtc> find_nvrtc(int major) {
  const auto library = SharedLibrary::open_from_toolkit(fmt::format("libnvrtc.so.{}", major));
  return library ? std::make_unique<const Nvrtc>(library->path(), std::nullopt) : nullptr;
}

inline Build expect_to_compile(const Nvrtc& nvrtc, const Kernel& kernel) {
  SCOPED_TRACE(kernel.entry + " " + to_text(kernel.macros));
  Build build = nvrtc.compile(kernel);
  EXPECT_TRUE(build.succeeded()) << build.log;
  // What ptxas says when it has to serialise wgmma or ignore setmaxnreg.
  EXPECT_THAT(build.log, testing::Not(HasSubstr("Performance Loss")));
  EXPECT_GT(build.resources.registers, 0);
  return build;
}

/// NVRTC's major version, and an architecture's number.
using Toolchain = std::tuple<int, int>;

/// Skips the test unless that NVRTC is installed and knows the architecture.
class WithToolchain : public testing::TestWithParam<Toolchain> {
 public:
  static std::string label(const testing::TestParamInfo<Toolchain>& each) {
    return fmt::format("{}_sm_{}", std::get<0>(each.param), std::get<1>(each.param));
  }

 protected:
  void SetUp() override {
    const auto [major, architecture] = GetParam();
    nvrtc_ = find_nvrtc(major);
    if (!nvrtc_) GTEST_SKIP() << "needs NVRTC " << major;
    ASSERT_EQ(nvrtc_->version().major, major);
    if (!nvrtc_->knows(architecture_name(device_))) GTEST_SKIP() << "needs a later NVRTC";
    random_.seed(static_cast<unsigned>(major * architecture));
  }

  Build expect_to_compile(const Kernel& kernel) const { return test::expect_to_compile(*nvrtc_, kernel); }

  void expect_to_compile(const Plan& plan) const {
    for (const Launch& launch : plan.launches) expect_to_compile(launch.kernel);
  }

  const DeviceFacts device_ = typical_device(std::to_string(std::get<1>(GetParam())));
  std::mt19937 random_;

 private:
  std::unique_ptr<const Nvrtc> nvrtc_;
};

}  // namespace autotune::test
