// What all series share: the GPU, the libraries under test, and a look at the plans that they will choose.
#pragma once

#include <autotune/autotune.hpp>
#include <chrono>
#include <mutex>

#include "dispatch/environment.hpp"
#include "launch/loader.hpp"
#include "proof/options.hpp"
#include "proof/variant.hpp"
#include "select/winners.hpp"

namespace autotune::proof {

inline constexpr int few_sms = 8;

class Session {
 public:
  /// Changes the environment for a while, so no other thread may be running.
  explicit Session(Options given);

  const Library& library(Way way) const { return way == Way::Pack ? *packed_ : way == Way::FewSms ? few_ : usual_; }
  bool has(Way way) const { return way == Way::Pack ? packed_.has_value() : !is_drop_in(way) || has_cublas_; }
  const UserKernel& user_kernel() const { return user_kernel_; }

  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }
  bool is_out_of_time() const { return options.seconds && seconds() > static_cast<double>(*options.seconds); }

  /// A library that warns has passed over a kernel, which would otherwise hide a failure to compile or load.
  std::vector<std::string> warnings() const;

  const Options options;
  const CUdevice device;
  const DeviceFacts facts;
  const Environment environment = read_environment();
  const Compiler compiler{environment.compiler};
  const Winners winners{environment.databases, ignore_warning};
  Loader loader{[this](const Kernel& kernel) { return compiler.cubin(kernel); }};

 private:
  Library open(int32_t max_sms);

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  mutable std::mutex mutex_;
  std::vector<std::string> warnings_;
  Library usual_ = open(0);
  Library few_ = open(few_sms);
  std::optional<Library> packed_;
  UserKernel user_kernel_ = usual_.load(AUTOTUNE_PROOF_DIR "/product.toml");
  bool has_cublas_ = false;
};

}  // namespace autotune::proof
