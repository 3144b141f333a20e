#include "support/cublas_comparison.hpp"
#include "support/gpu.hpp"

namespace autotune::test {
namespace {

/// The drop-in serves every call that it can.
class DropInOnGpu : public OnGpu {
 protected:
  void SetUp() override {
    OnGpu::SetUp();
    if (IsSkipped()) return;
    const auto real = SharedLibrary::open_from_toolkit(fmt::format("libcublas.so.{}", driver_version().value().major));
    if (!real) GTEST_SKIP() << "needs cuBLAS";
    ASSERT_EQ(api_.emplace(cublas::Api{*real}).create(&handle_), cublas::Success);
    check(driver().library.function<CUresult(void**, size_t)>("cuMemAllocHost_v2")(&arena_,
                                                                                   CublasComparison::arena_bytes),
          "allocate");

    const auto gemm = [](autotune_handle on, const autotune_gemm_args* args, autotune_stream stream) {
      const autotune_status status = autotune_gemm(on, args, stream);
      EXPECT_EQ(status, AUTOTUNE_OK) << autotune_last_error();
      ++served_calls;
      return status;
    };
    const cublas::Runtime runtime{library_.handle(), gemm, autotune_gemm_if_faster, autotune_last_error};
    served_calls = 0;
    attach_drop_in(&runtime);
  }

  void TearDown() override {
    if (!api_) return;
    attach_drop_in(nullptr);
    api_->destroy(handle_);
    driver().library.function<CUresult(void*)>("cuMemFreeHost")(arena_);
  }

  CublasComparison comparison_in(std::vector<int> types) const {
    return {api_.value(), arena_, wait_for_gpu, std::move(types), static_cast<unsigned>(GTEST_FLAG_GET(random_seed))};
  }

  void compare_random_calls(std::vector<int> types, int count) const {
    CublasComparison comparison = comparison_in(std::move(types));
    int refused = 0;
    for (int i = 0; i < count; ++i) refused += int{comparison.compare_one(handle_) != cublas::Success};
    EXPECT_GT(refused, count / 20);
    EXPECT_GT(served_calls, count / 3);
  }

  static inline int served_calls = 0;
  Variable always_{"AUTOTUNE_SERVE", "always"};
  Library library_ = open_library();
  std::optional<cublas::Api> api_;
  cublas::Handle handle_ = nullptr;
  void* arena_ = nullptr;
};

TEST_F(DropInOnGpu, RandomCallsGetCublassStatusesAndResults) {
  compare_random_calls({cublas::R32F, cublas::R32F, cublas::R16F, cublas::R16BF, cublas::R8FE4M3}, 300);
}

TEST_F(DropInOnGpu, SoDoRandomCallsInF64) { compare_random_calls({cublas::R64F}, 100); }

TEST_F(DropInOnGpu, SoDoRandomComplexCalls) { compare_random_calls({cublas::C32F, cublas::C64F}, 150); }

TEST_F(DropInOnGpu, SoDoCallsWithScaleModes) {
  if (api_->lt_version() < cublas::first_version_with_scale_modes || facts().architecture != 90)
    GTEST_SKIP() << "needs sm_90 and cuBLAS 12.9";
  CublasComparison comparison = comparison_in({});
  for (int i = 0; i < 80; ++i) comparison.compare_one_with_scale_modes(handle_);
  EXPECT_GE(served_calls, 25);
}

}  // namespace
}  // namespace autotune::test
