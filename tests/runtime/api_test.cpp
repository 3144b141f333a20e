// The shared library's own surface. None of this needs a GPU.
#include <cstring>
#include <thread>

#include "support/product.hpp"
#include "support/shell.hpp"

namespace autotune::test {
namespace {

TEST(Api, StructsKeepTheirLayout) {
  EXPECT_EQ(sizeof(autotune_gemm_args), 272U);
  EXPECT_EQ(sizeof(autotune_groups), 40U);
  EXPECT_EQ(sizeof(autotune_checkpoint), 80U);
  EXPECT_EQ(sizeof(autotune_signature), 64U);
  EXPECT_EQ(offsetof(autotune_gemm_args, m), 40U);
  EXPECT_EQ(offsetof(autotune_gemm_args, alpha), 120U);
  EXPECT_EQ(offsetof(autotune_gemm_args, workspace_bytes), 184U);
  EXPECT_EQ(offsetof(autotune_gemm_args, weights), 232U);
  EXPECT_EQ(offsetof(autotune_gemm_args, alpha_pointer), 248U);
  EXPECT_EQ(offsetof(autotune_options, log_context), 24U);
  EXPECT_EQ(offsetof(autotune_options, record), 40U);
  EXPECT_EQ(offsetof(autotune_selection, database), 40U);
}

TEST(Api, TheInitFunctionDoesWhatTheMacroDoes) {
  const autotune_gemm_args by_macro = AUTOTUNE_GEMM_INIT;
  autotune_gemm_args by_function;
  std::memset(&by_function, 0xff, sizeof by_function);
  ASSERT_EQ(autotune_gemm_init(&by_function, sizeof by_function), AUTOTUNE_OK);
  using Bytes = std::array<char, sizeof by_macro>;
  EXPECT_EQ(std::bit_cast<Bytes>(by_function), std::bit_cast<Bytes>(by_macro));
  EXPECT_THAT(std::tie(by_macro.alpha, by_macro.beta, by_macro.batch, by_macro.stride_c, by_macro.out_dtype),
              testing::FieldsAre(1, 0, 1, AUTOTUNE_STRIDE_PACKED, AUTOTUNE_DTYPE_AUTO));
}

TEST(Api, NullsAndUnsetStructsAreErrors) {
  const Library library = open_library();
  const autotune_gemm_args unset{};
  EXPECT_EQ(autotune_gemm(library.handle(), &unset, nullptr), AUTOTUNE_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(autotune_last_error(), HasSubstr("struct_size"));
  EXPECT_EQ(autotune_gemm(library.handle(), nullptr, nullptr), AUTOTUNE_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(autotune_gemm(nullptr, &unset, nullptr), AUTOTUNE_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(autotune_open(nullptr, nullptr), AUTOTUNE_ERROR_INVALID_ARGUMENT);
  autotune_close(nullptr);
}

TEST(Api, AnEmptyProductSucceeds) {
  const Library library = open_library();
  EXPECT_NO_THROW(library.gemm(sized_call(0, 16, 16)));
  EXPECT_EQ(library.select(sized_call(16, 0, 16)).match, AUTOTUNE_MATCH_NONE);
}

TEST(Api, TheLastErrorBelongsToItsThread) {
  autotune_open(nullptr, nullptr);
  std::jthread([] { EXPECT_STREQ(autotune_last_error(), ""); }).join();
  EXPECT_STREQ(autotune_last_error(), "library is NULL");
}

TEST(Api, ANamedDatabaseMustOpen) {
  EXPECT_THAT([] { open_library("/no/such.db"); },
              testing::Throws<Error>(AllOf(testing::Property(&Error::status, AUTOTUNE_ERROR_DATABASE),
                                           testing::Property(&Error::what, HasSubstr("/no/such.db")))));
}

TEST(Api, ExportsOnlyItsOwnNamesAndLinksNoCudaLibrary) {
  const TemporaryFolder folder;
  const std::string library = "'" + built_file("../lib/libautotune.so") + "'";
  EXPECT_EQ(run(folder, "nm -D --defined-only --format=just-symbols " + library + " | cut -c1-9 | uniq").out,
            "autotune_\n");
  EXPECT_THAT(run(folder, "readelf -d " + library + " | grep NEEDED").out,
              AllOf(HasSubstr("sqlite3"), testing::Not(testing::ContainsRegex("libcu|nvrtc"))));
}

}  // namespace
}  // namespace autotune::test
