#include "proof/session.hpp"

#include <algorithm>

#include "cuda/device.hpp"
#include "proof/drop_in.hpp"
#include "support/shell.hpp"

namespace autotune::proof {

Session::Session(Options given) : options(std::move(given)), device(device_at(0)), facts(read_facts(device)) {
  use_device(device);
  const auto is_of_cublas = [](const std::string& way) { return way.starts_with("cublas"); };
  if (!options.families && (options.ways.empty() || std::ranges::any_of(options.ways, is_of_cublas)))
    has_cublas_ = attach_drop_in(usual_.handle());
  if (options.pack.empty()) return;

  // With an empty cache, this library has nothing but the pack's kernels. It warns of those that the pack lacks.
  const test::Variable cache("XDG_CACHE_HOME", "/nonexistent");
  autotune_options packed = AUTOTUNE_OPTIONS_INIT;
  packed.databases = options.pack.c_str();
  packed.never_compile = 1;
  packed.log = [](void* /*context*/, const char* /*message*/) {};
  packed_.emplace(packed);
}

std::vector<std::string> Session::warnings() const {
  const std::lock_guard lock(mutex_);
  return warnings_;
}

Library Session::open(int32_t max_sms) {
  autotune_options wanted = AUTOTUNE_OPTIONS_INIT;
  wanted.max_sms = max_sms;
  wanted.background_jobs = 0;
  wanted.log_context = this;
  wanted.log = [](void* context, const char* message) {
    auto& self = *static_cast<Session*>(context);
    const std::lock_guard lock(self.mutex_);
    self.warnings_.emplace_back(message);
  };
  return Library(wanted);
}

}  // namespace autotune::proof
