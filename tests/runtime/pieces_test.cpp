// Plans that cut a GEMM into pieces, and the choices for problems around each size limit.
#include "gemm/pieces/pieces.hpp"

#include <cmath>
#include <set>

#include "gemm/fallback/general.hpp"
#include "gemm/families/family.hpp"
#include "gemm/pieces/cut.hpp"
#include "launch/arguments.hpp"
#include "select/rank.hpp"
#include "support/matchers.hpp"
#include "support/problems.hpp"

namespace autotune::test {
namespace {

constexpr int64_t two_to(int exponent) { return int64_t{1} << exponent; }

const DeviceFacts& h100() {
  static const DeviceFacts device = typical_device("sm_90");
  return device;
}

/// A matrix argument, bound to host memory.
struct Matrix {
  float* data;
  int64_t leading;
  int64_t stride;

  float& at(int64_t batch, int64_t line, int64_t element) const {
    return data[batch * stride + line * leading + element];
  }
};

struct EpilogueArgument {
  Matrix c;
  alignas(8) float alpha;
  alignas(8) float beta;
  const float* bias;
};

/// As `Form` in general.cu.
struct GeneralForm {
  size_t a_is_k_major, b_is_k_major, bias, reads_c, activation, has_pointer_arrays;
  const float* products;
};

/// Does what gemm_direct and gemm_general's epilogue pass do for f32, with ReLU as the only activation.
void run_on_host(const Plan& plan, Slots slots) {
  std::vector<float> scratch(static_cast<size_t>(plan.scratch_bytes) / sizeof(float), NAN);
  for (const Launch& launch : plan.launches) {
    Arguments::Bound bound;
    Arguments(launch, 90).bind(slots, reinterpret_cast<CUdeviceptr>(scratch.data()), bound);
    const auto [m, n, k, batches] = *static_cast<const gemm::Shape*>(bound.pointers[0]);
    const Matrix a = *static_cast<const Matrix*>(bound.pointers[1]);
    const Matrix b = *static_cast<const Matrix*>(bound.pointers[2]);
    const auto [c, alpha, beta, biases] = *static_cast<const EpilogueArgument*>(bound.pointers[3]);

    const Settings& macros = launch.kernel.macros;
    const bool is_pass = launch.kernel.entry == "gemm_general";
    const GeneralForm form = is_pass ? *static_cast<const GeneralForm*>(bound.pointers[5]) : GeneralForm();
    const std::string_view bias_name = is_pass ? gemm::bias_names.at(form.bias) : word(macros, "BIAS");
    const bool reads_c = is_pass ? form.reads_c != 0 : integer(macros, "READS_C") != 0;
    const bool a_k_major = integer(macros, "A_K_MAJOR") != 0;
    const bool b_k_major = integer(macros, "B_K_MAJOR") != 0;
    const bool has_relu = (is_pass ? gemm::activation_names.at(form.activation) : word(macros, "ACTIVATION")) == "relu";

    for (int64_t i = 0; i < batches * m * n; ++i) {
      const int64_t batch = i / (m * n);
      const int64_t row = i / n % m;
      const int64_t column = i % n;
      float value = is_pass ? alpha * form.products[i] : 0;
      for (int64_t step = 0; !is_pass && step < k; ++step) {
        value += alpha * (a_k_major ? a.at(batch, row, step) : a.at(batch, step, row)) *
                 (b_k_major ? b.at(batch, column, step) : b.at(batch, step, column));
      }
      if (reads_c) value += beta * c.at(batch, row, column);
      if (bias_name != "none") value += biases[bias_name == "row" ? row : column];
      c.at(batch, row, column) = has_relu && value < 0 ? 0 : value;
    }
  }
}

/// C, with its gaps, after the plan has run on padded matrices of small integers, whose sums are exact in any order.
std::vector<float> result_of(const Plan& plan, const gemm::Gemm& problem) {
  std::mt19937 random(1);
  const auto integers = [&](int64_t count) {
    std::vector<float> values(static_cast<size_t>(count));
    for (float& value : values) value = static_cast<float>(random() % 9) - 4;
    return values;
  };
  std::array<uint64_t, gemm::SlotCount> slots{};
  const auto matrix = [&](gemm::Slot first, gemm::Storage storage, bool is_shared) {
    const int64_t leading = storage.length + 3;
    const int64_t stride = storage.lines * leading + 5;
    std::vector<float> values = integers(storage.matrices * stride);
    slots.at(first) = reinterpret_cast<uint64_t>(values.data());
    slots.at(first + 1) = static_cast<uint64_t>(leading);
    slots.at(first + 2) = is_shared ? 0 : static_cast<uint64_t>(stride);
    return values;
  };
  const std::vector<float> a = matrix(gemm::AddressA, problem.stored_a(), problem.a.is_shared);
  const std::vector<float> b = matrix(gemm::AddressB, problem.stored_b(), problem.b.is_shared);
  std::vector<float> c = matrix(gemm::AddressC, problem.stored_c(), false);
  const std::vector<float> bias = integers(std::max(problem.shape.m, problem.shape.n));
  slots[gemm::AddressBias] = reinterpret_cast<uint64_t>(bias.data());
  slots[gemm::Alpha] = std::bit_cast<uint32_t>(2.0F);
  slots[gemm::Beta] = std::bit_cast<uint32_t>(problem.epilogue.reads_c ? 3.0F : 0.0F);
  run_on_host(plan, slots);
  return c;
}

TEST(Pieces, ComputeWhatTheWholeProblemDoesAlsoWithinAFallback) {
  const Config config = parse_settings("block_x=32 block_y=8");
  const gemm::Shape largest{128, 128, 128, 2};
  std::mt19937 random(1);
  for (const gemm::Shape& shape : {gemm::Shape{300, 3, 5},
                                   {3, 300, 5},
                                   {3, 5, 300},
                                   {3, 5, 7, 5},
                                   {130, 131, 2},
                                   {130, 2, 257, 3},
                                   {2, 130, 129, 3}}) {
    for (const std::string_view layout : gemm::layout_names) {
      gemm::Gemm problem = cube(1);
      problem.shape = shape;
      problem.set_layout(layout);
      problem.epilogue.set_steps(pick<std::string>(random, {"none", "bias+relu", "row_bias+relu"}));
      problem.epilogue.reads_c = random() % 3 != 0;
      problem.a.is_shared = random() % 4 == 0;
      problem.b.is_shared = random() % 4 == 0;
      SCOPED_TRACE(to_text(gemm::to_problem(problem).sizes) + " " + to_text(gemm::to_problem(problem).variant));
      const auto in_pieces = [&](const gemm::Gemm& given) {
        return gemm::make_in_pieces(gemm::make_direct, given, h100(), largest)->plan(config);
      };

      const std::vector<float> expected = result_of(gemm::make_direct(problem, h100())->plan(config), problem);
      EXPECT_GT(in_pieces(problem).launches.size(), 2U);
      EXPECT_TRUE(result_of(in_pieces(problem), problem) == expected);
      const Plan fallback = gemm::with_epilogue_pass(in_pieces(gemm::bare_product(problem)), problem, h100());
      EXPECT_TRUE(result_of(fallback, problem) == expected);
    }
  }
}

TEST(Pieces, SpansCoverASizeOnceAndAreNearlyEqual) {
  for (const int64_t size : {int64_t{1}, int64_t{4096}, int64_t{4097}, int64_t{12288}, two_to(22) + 1}) {
    const std::vector<gemm::Span> spans = gemm::Cut({size, 1, 1}, {4096, 1, 1}).m;
    EXPECT_EQ(std::ssize(spans), ceil_div(size, 4096));
    int64_t end = 0;
    for (const auto [start, length] : spans) {
      EXPECT_EQ(start, end);
      EXPECT_EQ(start % gemm::cut_multiple, 0);
      EXPECT_LE(length, 4096);
      EXPECT_GT(length, spans[0].length - 2 * gemm::cut_multiple);
      end += length;
    }
    EXPECT_EQ(end, size);
  }
}

TEST(Pieces, TensorMapsFollowThePieceAndScratchIsReused) {
  gemm::Gemm problem = cube(256, ElementType::BF16);
  problem.b.alignment = 2;
  const Config config = changed(plain_hopper, "store=tma repack=b");
  const auto plan_for = [&](int64_t m) {
    problem.shape.m = m;
    return gemm::make_in_pieces(gemm::make_hopper, problem, h100(), {256, 256, 256})->plan(config);
  };
  const Plan one = plan_for(256);
  EXPECT_EQ(one.hash(), gemm::make_hopper(problem, h100())->plan(config).hash());
  const Plan two = plan_for(512);
  EXPECT_EQ(two.scratch_bytes, one.scratch_bytes);
  EXPECT_EQ(two.main_launch, one.main_launch);
  ASSERT_EQ(two.launches.size(), 2 * one.launches.size());

  std::vector<std::pair<size_t, int64_t>> terms;
  for (const Argument& argument : two.launches[one.launches.size() + one.main_launch].arguments) {
    const auto* map = std::get_if<TensorMap>(&argument);
    if (map != nullptr && map->address.from == Word::From::Slot)
      terms.emplace_back(map->address.offset.terms[0].slot, map->address.offset.terms[0].factor);
  }
  EXPECT_THAT(terms, testing::ElementsAre(testing::Pair(gemm::LeadingA, 512), testing::Pair(gemm::LeadingC, 512)));
}

TEST(Pieces, AnOffsetChangesAPlansHash) {
  std::set<std::string> hashes;
  for (const Offset& offset : {Offset{}, Offset{8}, Offset{0, {{{1, 8}}}}, Offset{0, {{{2, 8}}}}}) {
    Plan plan = gemm::operation().last_resort(gemm::to_problem(cube(64)), h100()).value();
    plan.offset_slot(gemm::AddressA, offset);
    hashes.insert(plan.hash());
  }
  EXPECT_EQ(hashes.size(), 4U);
}

TEST(Pieces, ScratchThatIsClearedIsNotReused) {
  const Plan piece{
      .launches = {{.arguments = {Words{Word::scratch(256)}}}}, .scratch_bytes = 512, .clearings = {{256, 4}}};
  Plan both = piece;
  both.append(piece);
  EXPECT_EQ(both.scratch_bytes, 1024);
  EXPECT_THAT(both.clearings, testing::ElementsAre(testing::FieldsAre(256, 4), testing::FieldsAre(768, 4)));
  EXPECT_EQ(std::get<Words>(both.launches.at(1).arguments[0])[0].value, 768U);
}

TEST(Pieces, AConfigThatTheWholeProblemAllowsKeepsItsPlan) {
  gemm::Gemm problem = cube(64, ElementType::BF16);
  problem.shape.k = two_to(26);
  ASSERT_NE(gemm::largest_piece(problem, h100()), problem.shape);
  const Config config = parse_settings(plain_hopper);
  EXPECT_EQ(find_template(templates_of(problem, h100()), "hopper")->plan(config).hash(),
            gemm::make_hopper(problem, h100())->plan(config).hash());
}

TEST(Pieces, AHugeOperandIsCopiedOnePieceAtATime) {
  gemm::Gemm problem = cube(1024, ElementType::F32, gemm::Math::Split);
  problem.shape.m = two_to(23);
  const Config config = parse_settings(plain_hopper);
  ASSERT_FALSE(gemm::make_hopper(problem, h100())->why_refused(config));
  EXPECT_LT(find_template(templates_of(problem, h100()), "hopper")->plan(config).scratch_bytes, int64_t{7} << 30);
}

TEST(Pieces, TheUntunedChoiceIsAsFastJustAboveEachSizeLimitAsAtIt) {
  struct Limit {
    const char* name;
    gemm::Shape shape;
    int64_t gemm::Shape::*axis;
    ElementType type;
    const char* layout;
    gemm::Math math = gemm::Math::Fma;
  };
  using gemm::Shape;
  const Winners none({}, ignore_warning);
  for (const auto& [name, shape, axis, type, layout, math] :
       std::vector<Limit>{{"M", {two_to(29), 32, 32}, &Shape::m, ElementType::BF16, "nn"},
                          {"N", {32, two_to(29), 32}, &Shape::n, ElementType::F16, "tt"},
                          {"K", {8, 8, two_to(29)}, &Shape::k, ElementType::BF16, "nt"},
                          {"K of a dot product", {1, 1, two_to(29)}, &Shape::k, ElementType::F32, "nt"},
                          {"tiles", {8, 8, 16, two_to(27)}, &Shape::batch, ElementType::BF16, "nt"},
                          {"repack", {64, 64, 64, two_to(23)}, &Shape::batch, ElementType::E4M3, "tn"},
                          {"split", {two_to(24), 512, 1024}, &Shape::m, ElementType::F32, "nt", gemm::Math::Split},
                          {"split-K", {256, 256, two_to(25) - 1024}, &Shape::k, ElementType::F32, "nt"}}) {
    SCOPED_TRACE(name);
    gemm::Gemm problem = cube(1, type, math);
    problem.shape = shape;
    problem.set_layout(layout);
    const auto choose = [&] {
      return first_choice(gemm::operation(), gemm::to_problem(problem), h100(), none, any_scratch).value();
    };
    const Choice at = choose();
    problem.shape.*axis += 1024;
    const Choice above = choose();
    EXPECT_NE(above.template_name, "direct");
    EXPECT_LT(above.forecast / at.forecast, 1.5) << at.template_name << " " << above.template_name;
  }
}

}  // namespace
}  // namespace autotune::test
