// f64, c64, c128 and pointer arrays through the C API, checked in long double on the host; and the tuner's reference.
#include <cstring>

#include "gemm/fallback/general.hpp"
#include "gemm/pieces/pieces.hpp"
#include "gemm/wide/family.hpp"
#include "gemm/wide/wide.hpp"
#include "support/graph.hpp"
#include "support/product.hpp"
#include "support/wide.hpp"

namespace autotune::test::wide_api {
namespace {

using Exact = std::complex<long double>;

/// Elements of f32 or a wide type, as the GPU stores them.
class Elements {
 public:
  Elements(ElementType type, int64_t count) : type_(type), bytes_(static_cast<size_t>(count * size_of(type))) {}

  int64_t count() const { return std::ssize(bytes_) / size_of(type_); }
  bool is_double() const { return real_type_of(type_) == ElementType::F64; }
  const void* data() const { return bytes_.data(); }

  Exact at(int64_t index) const { return is_double() ? read<double>(index) : read<float>(index); }
  void set(int64_t index, Exact value) { is_double() ? write<double>(index, value) : write<float>(index, value); }

  void fill(const std::function<Exact()>& value) {
    for (int64_t i = 0; i < count(); ++i) set(i, value());
  }

  DeviceMemory to_device() const { return upload(bytes_); }

  Elements from_device(uint64_t address) const {
    Elements copy = *this;
    copy_bytes(reinterpret_cast<uint64_t>(copy.bytes_.data()), address, bytes_.size());
    return copy;
  }

 private:
  template <class Real>
  Exact read(int64_t index) const {
    std::array<Real, 2> parts{};
    std::memcpy(parts.data(), bytes_.data() + index * size_of(type_), static_cast<size_t>(size_of(type_)));
    return {parts[0], parts[1]};
  }

  template <class Real>
  void write(int64_t index, Exact value) {
    const std::array parts{static_cast<Real>(value.real()), static_cast<Real>(value.imag())};
    std::memcpy(bytes_.data() + index * size_of(type_), parts.data(), static_cast<size_t>(size_of(type_)));
  }

  ElementType type_;
  std::vector<uint8_t> bytes_;
};

/// op(A), op(B) or C of every batch, with gaps between lines and between matrices.
struct Operand {
  Operand(const autotune_gemm_args& args, int64_t rows, int64_t columns, int32_t op)
      : is_by_columns((args.order == AUTOTUNE_COL_MAJOR) != (op == AUTOTUNE_OP_T || op == AUTOTUNE_OP_C)),
        is_conjugated(op == AUTOTUNE_OP_C || op == AUTOTUNE_OP_CONJ),
        leading((is_by_columns ? rows : columns) + 2),
        stride((is_by_columns ? columns : rows) * leading + 3),
        values(static_cast<ElementType>(args.dtype), args.batch * stride) {
    for (int64_t i = 0; i < args.batch; ++i) starts.push_back(i * stride);
  }

  int64_t index(int64_t batch, int64_t row, int64_t column) const {
    return starts[static_cast<size_t>(batch)] + (is_by_columns ? column * leading + row : row * leading + column);
  }

  Exact at(int64_t batch, int64_t row, int64_t column) const {
    const Exact value = values.at(index(batch, row, column));
    return is_conjugated ? std::conj(value) : value;
  }

  /// Later calls write to the same addresses, as a captured graph needs.
  void* to_device(const autotune_gemm_args& args) {
    const int64_t size = size_of(static_cast<ElementType>(args.dtype));
    if (memory.get() == 0) {
      memory = values.to_device();
      pointers = allocate(8 * args.batch);
    }
    copy_bytes(memory.get(), reinterpret_cast<uint64_t>(values.data()), static_cast<size_t>(values.count() * size));
    std::vector<uint64_t> addresses;
    addresses.reserve(starts.size());
    for (const int64_t start : starts) addresses.push_back(memory.get() + static_cast<uint64_t>(start * size));
    copy_bytes(pointers.get(), reinterpret_cast<uint64_t>(addresses.data()), 8 * addresses.size());
    return as_pointer(args.pointer_arrays != 0 ? pointers.get() : memory.get());
  }

  bool is_by_columns;
  bool is_conjugated;
  int64_t leading;
  int64_t stride;
  Elements values;
  std::vector<int64_t> starts;
  DeviceMemory memory;
  DeviceMemory pointers;
};

/// A call whose operands and scalars use every bit of their type.
struct Call {
  explicit Call(const autotune_gemm_args& given) : args(given) { draw(); }

  void draw() {
    std::normal_distribution<double> normal;
    for (Elements* each : {&a.values, &b.values, &c.values, &alpha, &beta, &bias})
      each->fill([&] { return Exact(normal(random), normal(random)); });
    if (args.pointer_arrays == 0) return;
    for (Operand* operand : {&a, &b, &c}) std::ranges::shuffle(operand->starts, random);
  }

  autotune_gemm_args to_device() {
    autotune_gemm_args call = args;
    call.a = a.to_device(args);
    call.b = b.to_device(args);
    call.c = c.to_device(args);
    std::tie(call.lda, call.ldb, call.ldc) = std::tuple(a.leading, b.leading, c.leading);
    std::tie(call.stride_a, call.stride_b, call.stride_c) = std::tuple(a.stride, b.stride, c.stride);
    call.alpha_pointer = alpha.data();
    call.beta_pointer = beta.data();
    bias_memory = bias.to_device();
    if (has_bias) call.bias = as_pointer(bias_memory.get());
    return call;
  }

  Exact activated(Exact value) const {
    const long double x = value.real();
    if (args.activation == AUTOTUNE_ACT_RELU) return std::max(x, 0.0L);
    if (args.activation == AUTOTUNE_ACT_SILU) return x / (1 + std::exp(-x));
    if (args.activation != AUTOTUNE_ACT_GELU) return value;
    return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi_v<long double>) * (x + 0.044715L * x * x * x)));
  }

  /// Whether C is within the error bound of a plain sum, and its gaps are untouched.
  testing::AssertionResult is_right() const {
    Elements found = c.values.from_device(c.memory.get());
    const long double roundings = static_cast<long double>(2 * args.k + 16) * (found.is_double() ? 0x1p-53L : 0x1p-24L);
    for (int64_t i = 0; i < args.batch * args.m * args.n; ++i) {
      const auto [batch, row, column] = std::tuple(i / (args.m * args.n), i / args.n % args.m, i % args.n);
      Exact sum = has_bias ? bias.at(column) : 0;
      long double magnitude = std::abs(sum);
      const auto add = [&](Exact term) { sum += term, magnitude += std::abs(term.real()) + std::abs(term.imag()); };
      if (beta.at(0) != Exact()) add(beta.at(0) * c.at(batch, row, column));
      for (int64_t k = 0; k < args.k && alpha.at(0) != Exact(); ++k)
        add(alpha.at(0) * a.at(batch, row, k) * b.at(batch, k, column));
      const int64_t index = c.index(batch, row, column);
      const long double error = std::abs(found.at(index) - activated(sum));
      if (!(error <= roundings * magnitude)) {
        return testing::AssertionFailure() << "C[" << batch << "][" << row << "][" << column << "] is "
                                           << found.at(index) << ", off by " << error << " from " << activated(sum);
      }
      found.set(index, c.values.at(index));
    }
    for (int64_t i = 0; i < found.count(); ++i) {
      const bool are_nan = std::isnan(found.at(i).real()) && std::isnan(c.values.at(i).real());
      if (found.at(i) != c.values.at(i) && !are_nan)
        return testing::AssertionFailure() << "a gap of C changed at " << i;
    }
    return testing::AssertionSuccess();
  }

  testing::AssertionResult is_right_after(const Library& library) {
    const autotune_gemm_args call = to_device();
    library.gemm(call);
    const autotune_selection selection = library.select(call);
    return is_right() << " (" << selection.template_name << " " << selection.config << ")";
  }

  autotune_gemm_args args;
  std::mt19937 random{1};
  Operand a{args, args.m, args.k, args.trans_a};
  Operand b{args, args.k, args.n, args.trans_b};
  Operand c{args, args.m, args.n, AUTOTUNE_OP_N};
  Elements alpha{static_cast<ElementType>(args.dtype), 1};
  Elements beta = alpha;
  Elements bias{static_cast<ElementType>(args.dtype), args.n};
  bool has_bias = false;
  DeviceMemory bias_memory;
};

class WideApi : public OnGpu, public testing::WithParamInterface<int32_t> {
 protected:
  static autotune_gemm_args sized(int64_t m, int64_t n, int64_t k, int64_t batch = 1) {
    autotune_gemm_args args = sized_call(m, n, k, GetParam());
    args.batch = batch;
    return args;
  }
};

TEST_P(WideApi, TakesEveryTranspositionInBothOrdersWithScalarsAtFullPrecision) {
  const Library library = open_library();
  for (int32_t form = 0; form < 32; ++form) {
    autotune_gemm_args args = sized(70, 54, 46, 2);
    std::tie(args.order, args.trans_a, args.trans_b) = std::tuple(form / 16, form / 4 % 4, form % 4);
    EXPECT_TRUE(Call(args).is_right_after(library)) << args.order << " " << args.trans_a << " " << args.trans_b;
  }
}

TEST_P(WideApi, ReadsNoInputsWithoutTermsAndNoCWithoutBeta) {
  const Library library = open_library();
  const auto not_a_number = [] { return Exact(NAN, NAN); };
  Call unscaled(sized(70, 54, 46));
  unscaled.beta.set(0, 0);
  unscaled.c.values.fill(not_a_number);
  EXPECT_TRUE(unscaled.is_right_after(library));

  for (const int64_t pointer_arrays : {0, 1}) {
    for (const int64_t k : {0, 5}) {
      autotune_gemm_args args = sized(9, 300, k, 3);
      args.pointer_arrays = pointer_arrays;
      Call call(args);
      call.alpha.set(0, k == 0 ? INFINITY : 0);
      args = call.to_device();
      args.a = args.b = nullptr;
      library.gemm(args);
      EXPECT_TRUE(call.is_right()) << "k " << k << ", pointer_arrays " << pointer_arrays;
    }
  }
}

TEST_P(WideApi, ARealBetaLeavesAnInfinityInOnePartOfC) {
  Call call(sized(70, 54, 46));
  call.beta.set(0, 2);
  call.c.values.set(0, Exact(INFINITY, 1));
  open_library().gemm(call.to_device());
  const Exact found = call.c.values.from_device(call.c.memory.get()).at(0);
  EXPECT_EQ(found.real(), INFINITY);
  EXPECT_TRUE(std::isfinite(found.imag()));
}

TEST_P(WideApi, AddsABiasInBothOrdersAndAppliesActivationsInF64) {
  const Library library = open_library();
  for (int32_t form = 0; form < (GetParam() == AUTOTUNE_F64 ? 4 : 2); ++form) {
    autotune_gemm_args args = sized(70, 54, 6);
    args.order = form % 2;
    args.activation = GetParam() == AUTOTUNE_F64 ? form : AUTOTUNE_ACT_NONE;
    Call call(args);
    call.has_bias = true;
    EXPECT_TRUE(call.is_right_after(library)) << form;
  }
}

TEST_P(WideApi, AGraphReadsThePointerArraysWhenItRuns) {
  const Library library = open_library();
  const Stream stream = make_stream();
  for (autotune_gemm_args args : {sized(5, 3, 7, 2000), sized(70, 54, 46, 5)}) {
    args.pointer_arrays = 1;
    args.order = AUTOTUNE_COL_MAJOR;
    args.trans_a = AUTOTUNE_OP_C;
    Call call(args);
    args = call.to_device();
    const Executable graph = instantiate(capture(stream, [&] { library.gemm(args, stream.get()); }));
    // The graph keeps the scalars that it was captured with.
    const std::pair scalars{call.alpha, call.beta};
    call.draw();
    call.to_device();
    replay(graph, stream);
    std::tie(call.alpha, call.beta) = scalars;
    EXPECT_TRUE(call.is_right()) << library.select(args).template_name;
  }
}

INSTANTIATE_TEST_SUITE_P(Every, WideApi, testing::Values(AUTOTUNE_F64, AUTOTUNE_C64, AUTOTUNE_C128, AUTOTUNE_F32),
                         [](const auto& type) { return std::string(name_of(static_cast<ElementType>(type.param))); });

using WideReference = AgainstReference;

constexpr std::array wide_types{ElementType::F64, ElementType::C64, ElementType::C128};

TEST_F(WideReference, KeepsWhatFp64Loses) {
  // (1 + 2^-40)^2 - 1 - 2^-39 is 2^-80, and comes to 0 in FP64, fused or not, once 2^10 has been added and removed.
  const DeviceMemory a = upload(std::vector{0x1p10, 1 + 0x1p-40, -0x1p10, -1 - 0x1p-39});
  const DeviceMemory b = upload(std::vector{1.0, 1 + 0x1p-40, 1.0, 1.0});
  const DeviceMemory results = allocate(16);
  TestCase test_case = gemm::test_case(wide_problem({1, 1, 4}, ElementType::F64), facts());
  test_case.slots[gemm::AddressA] = a.get();
  test_case.slots[gemm::AddressB] = b.get();
  test_case.slots[gemm::expected_slot] = results.get();
  test_case.slots[gemm::allowed_slot] = results.get() + 8;
  PreparedPlan(test_case.reference, loader(), device()).launch(test_case.slots, 0, nullptr);
  EXPECT_EQ(Elements(ElementType::F64, 1).from_device(results.get()).at(0), Exact(0x1p-80L));
}

TEST_F(WideReference, RefusesASlightlyWrongAlphaAndALostConjugate) {
  for (const ElementType type : wide_types) {
    const gemm::Gemm problem = wide_problem({600, 500, 70}, type, "nt");
    const Run run{problem, gemm::last_resort(problem, facts()), {.alpha = 1, .conjugates = gemm::conjugate_b}};
    EXPECT_TRUE(is_right(run));
    Run wrong = run;
    wrong.plan.replace_slot(gemm::Alpha, Word::real(1 + (type == ElementType::C64 ? 0x1p-14 : 0x1p-43)));
    EXPECT_FALSE(is_right(wrong)) << name_of(type);
    wrong = run;
    wrong.plan.replace_slot(gemm::Conjugates, {});
    EXPECT_EQ(bool{is_right(wrong)}, !is_complex(type)) << name_of(type);
  }
}

TEST_F(WideReference, AgreesWithDirectInPiecesAndWithAnEpiloguePass) {
  using enum ElementType;
  std::vector<Run> runs;
  const Config config = parse_settings("block_x=8");
  for (uint64_t turn = 0; const ElementType type : {F64, C64, C128, F32, F16, BF16}) {
    for (const gemm::Shape& shape : {gemm::Shape{130, 131, 4200, 3}, {5, 3, 7, 999}}) {
      gemm::Gemm problem = wide_problem(shape, type, gemm::layout_names.at(turn % 4), !is_wide(type) || shape.m < 8);
      problem.epilogue.set_steps(is_complex(type) ? "row_bias" : turn / 2 % 2 == 0 ? "bias+gelu" : "silu");
      problem.epilogue.reads_c = true;
      const CallValues values{.conjugates = ++turn % 4, .padding = 3};
      const auto in_pieces = [&](const gemm::Gemm& given) {
        gemm::Shape largest = given.has_pointer_arrays ? shape : gemm::Shape{128, 128, 2048};
        largest.batch = shape.batch / 2;
        return gemm::make_in_pieces(gemm::wide::make_direct, given, facts(), largest)->plan(config);
      };
      runs.push_back(run_of(problem, "direct", config, values));
      runs.push_back({problem, in_pieces(problem), values, "in pieces"});
      if (problem.has_pointer_arrays) continue;
      runs.push_back({problem, gemm::with_epilogue_pass(in_pieces(gemm::bare_product(problem)), problem, facts()),
                      values, "in pieces, with an epilogue pass"});
    }
  }
  expect_right(runs);
}

}  // namespace
}  // namespace autotune::test::wide_api
