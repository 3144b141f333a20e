#include "support/cublas_calls.hpp"
#include "support/gpu.hpp"

namespace autotune::test {
namespace {

using DropInOnGpu = OnGpu;

std::atomic<int> served_calls = 0;

TEST_F(DropInOnGpu, RandomCallsGetCublassStatusesAndResults) {
  const auto real = SharedLibrary::open_from_toolkit(fmt::format("libcublas.so.{}", driver_version().value().major));
  if (!real) GTEST_SKIP() << "needs cuBLAS";
  const cublas::Api api{*real};
  cublas::Handle handle = nullptr;
  ASSERT_EQ(api.create(&handle), cublas::Success);
  void* arena = nullptr;
  check(driver().library.function<CUresult(void**, size_t)>("cuMemAllocHost_v2")(&arena, CublasComparison::arena_bytes),
        "allocate");

  const Variable always("AUTOTUNE_SERVE", "always");
  const Library library = open_library();
  const auto gemm = [](autotune_handle on, const autotune_gemm_args* args, autotune_stream stream) {
    const autotune_status status = autotune_gemm(on, args, stream);
    served_calls += int{status == AUTOTUNE_OK};
    return status;
  };
  const cublas::Runtime runtime{library.handle(), gemm, autotune_gemm_if_faster, autotune_last_error};
  attach_drop_in(&runtime);
  CublasComparison comparison(api, arena, wait_for_gpu, {cublas::data_types.begin(), cublas::data_types.end()},
                              static_cast<unsigned>(GTEST_FLAG_GET(random_seed)));
  int refused = 0;
  for (int i = 0; i < 300; ++i) refused += int{comparison.compare_one(handle) != cublas::Success};
  const int plain_calls = served_calls.exchange(0);
  const bool has_scale_modes = api.lt_version() >= cublas::first_version_with_scale_modes && facts().architecture == 90;
  for (int i = 0; has_scale_modes && i < 80; ++i) comparison.compare_one_with_scale_modes(handle);
  attach_drop_in(nullptr);
  api.destroy(handle);
  driver().library.function<CUresult(void*)>("cuMemFreeHost")(arena);
  EXPECT_GT(refused, 20);
  EXPECT_GT(plain_calls, 120);
  EXPECT_GE(served_calls, has_scale_modes ? 25 : 0);
}

}  // namespace
}  // namespace autotune::test
