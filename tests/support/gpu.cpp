#include "support/gpu.hpp"

namespace autotune::test {

void OnGpu::SetUp() {
  try {
    device_ = device_at(0);
    facts_ = read_facts(device_);
  } catch (const Failure& failure) {
    if (failure.cause() != Cause::NoGpu) throw;
    GTEST_SKIP() << failure.what();
  }
  use_device(device_);
  bench_stream_ = make_stream();
}

void wait_for_gpu() { check(driver().library.function<CUresult()>("cuCtxSynchronize")(), "finish its work"); }

void copy_bytes(uint64_t to, uint64_t from, size_t bytes) {
  wait_for_gpu();
  if (bytes > 0) check(driver().cuMemcpyAsync(to, from, bytes, nullptr), "copy");
  wait_for_gpu();
}

Library open_library(const std::string& databases) {
  autotune_options options = AUTOTUNE_OPTIONS_INIT;
  options.databases = databases.c_str();
  // Otherwise a kernel that fails to compile or load would hide behind a slower one.
  options.log = [](void* /*context*/, const char* message) { ADD_FAILURE() << message; };
  return Library(options);
}

}  // namespace autotune::test
