#pragma once

#include <autotune/autotune.hpp>

#include "cuda/device.hpp"
#include "support/matchers.hpp"

namespace autotune::test {

/// Skips without a GPU. With one, its context is current.
class OnGpu : public testing::Test {
 protected:
  void SetUp() override;

  CUdevice device() const { return device_; }
  const DeviceFacts& facts() const { return facts_; }
  CUstream bench_stream() const { return bench_stream_.get(); }

 private:
  CUdevice device_ = 0;
  DeviceFacts facts_;
  Stream bench_stream_;
};

/// These wait for all work on the device, and for their own.
void wait_for_gpu();
void copy_bytes(uint64_t to, uint64_t from, size_t bytes);

template <class T>
DeviceMemory upload(const std::vector<T>& values) {
  DeviceMemory memory = allocate(std::ssize(values) * int64_t{sizeof(T)});
  copy_bytes(memory.get(), reinterpret_cast<uint64_t>(values.data()), values.size() * sizeof(T));
  return memory;
}

/// A library that reads only these databases.
Library open_library(const std::string& databases = "");

}  // namespace autotune::test
