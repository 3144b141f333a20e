// c64 as an f32 product. A is read as M by 2K and C as M by 2N, and a pass expands B to 2K by 2N.
#include <algorithm>

#include "gemm/pieces/cut.hpp"
#include "gemm/pieces/pieces.hpp"
#include "gemm/wide/family.hpp"
#include "gemm/wide/split/split.hpp"

namespace autotune::gemm::wide {
namespace {

constexpr double most_real_scratch_bytes = 0x1p33;

/// As `Form` in expand.cu.
enum class ExpandedForm : uint8_t { MMajorA, NMajorB, KMajorB };

Gemm real_problem(const Gemm& gemm) {
  const auto& [m, n, k, batch] = gemm.shape;
  Gemm made{.shape = {m, 2 * n, 2 * k, batch}, .a = gemm.a, .b = gemm.b, .math = Math::Split};
  made.set_input_type(ElementType::F32);
  made.b.alignment = best_alignment;
  if (!gemm.a.k_major) made.a.alignment = best_alignment;
  if (!gemm.epilogue.reads_c) made.c.alignment = gemm.c.alignment;
  return made;
}

/// Upper bounds on the scratch for each matrix: its f32 copy, if any, and for an input three 16-bit terms.
struct RealScratch {
  explicit RealScratch(const Gemm& gemm) {
    const auto elements = [](Storage storage) {
      return real(storage.matrices) * real(storage.lines) * real(round_up(storage.length, 64));
    };
    const Gemm view = real_problem(gemm);
    a = elements(view.stored_a()) * (gemm.a.k_major ? 6 : 10);
    b = elements(view.stored_b()) * 10;
    // The limit also keeps the count of C's elements within 32 bits.
    c = elements(view.stored_c()) * 4;
  }

  bool fits() const { return a + b + c <= most_real_scratch_bytes; }

  double a;
  double b;
  double c;
};

Objection why_not_real(const Gemm& gemm) {
  if (gemm.input_type() != ElementType::C64 || gemm.math != Math::Split) return "it serves c64 with split math";
  if (gemm.has_pointer_arrays) return "it takes no pointer arrays";
  if (std::min(gemm.shape.m, gemm.shape.n) < 32) return "its passes would outlast a product with a side below 32";
  return why_not_tiled(gemm.shape);
}

/// K is never cut: with sides so short that it would have to be, the passes take longer than FMA does. The result may
/// thus not fit.
Gemm largest_real_piece(Gemm piece) {
  constexpr int64_t shortest_side = 512;
  Shape& shape = piece.shape;
  for (RealScratch bytes(piece); !bytes.fits(); bytes = RealScratch(piece)) {
    if (shape.batch > 1) {
      shape.batch = ceil_div(shape.batch, 2);
    } else if (std::max(shape.m, shape.n) > shortest_side) {
      const bool halves_m = shape.n <= shortest_side || (shape.m > shortest_side && bytes.a >= bytes.b);
      int64_t& side = halves_m ? shape.m : shape.n;
      side = round_up(ceil_div(side, 2), cut_multiple);
    } else {
      break;
    }
  }
  return piece;
}

/// Gives the plan's f32 matrices room in scratch, with lines that start on 128 bytes. Returns where they are.
Location move_to_scratch(Plan& plan, const Location& given, Storage storage, bool is_shared) {
  const int64_t leading = round_up(storage.length, 32);
  const int64_t matrix = storage.lines * leading;
  const Location moved{plan.reserve_scratch(storage.matrices * matrix * size_of(storage.type)), Word::constant(leading),
                       Word::constant(is_shared ? 0 : matrix)};
  plan.replace_slot(given.address.value, moved.address);
  plan.replace_slot(given.leading.value, moved.leading);
  plan.replace_slot(given.batch_stride.value, moved.batch_stride);
  return moved;
}

/// Makes the plan read the call's complex matrices as real ones, whose strides are twice as many elements.
void double_strides(Plan& plan, const Location& given) {
  for (const Word& stride : {given.leading, given.batch_stride})
    plan.offset_slot(stride.value, {.terms = {{{stride.value, 1}}}});
}

class AsReal final : public Template {
 public:
  AsReal(std::string_view name, MakeFamily make, const Gemm& gemm, const DeviceFacts& device)
      : name_(name), gemm_(gemm), view_(real_problem(gemm)), device_(device), family_(make(view_, device)) {}

  std::string_view name() const override { return name_; }
  const std::vector<Parameter>& parameters() const override { return family_->parameters(); }
  const std::vector<Parameter>& remedies() const override { return family_->remedies(); }
  bool is_specialist() const override { return !why_unfit(); }

  Objection why_unfit() const override {
    if (const Objection objection = why_not_real(gemm_)) return objection;
    if (gemm_.shape.k < 64) return "split keeps CGEMM's error bound only from K = 64";
    if (!RealScratch(gemm_).fits()) return "K is too long for 8 GiB of scratch";
    return family_->why_unfit();
  }

  Objection why_invalid(const Config& config) const override { return family_->why_invalid(config); }

  Plan plan(const Config& config) const override {
    Plan plan = family_->plan(config);
    plan.replace_slot(Alpha, Word::constant(std::bit_cast<uint32_t>(1.0F)));
    plan.replace_slot(Beta, Word::constant(0));

    const Location b = move_to_scratch(plan, given_b, view_.stored_b(), view_.b.is_shared);
    std::vector<Launch> before{
        expansion(given_b, b, gemm_.stored_b(), gemm_.b.k_major ? ExpandedForm::KMajorB : ExpandedForm::NMajorB)};
    if (gemm_.a.k_major) {
      double_strides(plan, given_a);
    } else {
      const Location a = move_to_scratch(plan, given_a, view_.stored_a(), view_.a.is_shared);
      before.push_back(expansion(given_a, a, gemm_.stored_a(), ExpandedForm::MMajorA));
    }

    Location products = given_c;
    if (gemm_.epilogue.reads_c) {
      products = move_to_scratch(plan, given_c, view_.stored_c(), false);
      products.leading.value /= 2;
      products.batch_stride.value /= 2;
    } else {
      double_strides(plan, given_c);
    }

    // The config says whether the call's first launch is a dependent one.
    std::swap(before.front().dependent, plan.launches.front().dependent);
    plan.launches.insert(plan.launches.begin(), before.begin(), before.end());
    plan.main_launch += before.size();
    plan.launches.push_back(finish(products));
    return plan;
  }

  std::optional<Seconds> estimate(const Config& config) const override { return cost(config).total(); }

  Cost cost(const Config& config) const override {
    constexpr Seconds launch_time{2.5e-6};
    const double of_a = gemm_.a.k_major ? 0 : 2 * gemm_.stored_a().bytes();
    const double of_c = (gemm_.epilogue.reads_c ? 3 : gemm_.epilogue.bias != Bias::None ? 2 : 0);
    Cost made = family_->cost(config);
    made.add(
        {.pass_launches = (gemm_.a.k_major ? 2 : 3) * launch_time,
         .pass_traffic = device_.transfer_time(of_a + 3 * gemm_.stored_b().bytes() + of_c * gemm_.stored_c().bytes())});
    return made;
  }

  std::vector<Reuse> reuse(const Config& config) const override { return family_->reuse(config); }
  std::vector<Config> defaults() const override { return family_->defaults(); }
  Config portfolio_form(Config config) const override { return family_->portfolio_form(std::move(config)); }
  std::vector<Config> fitted(const Config& config) const override { return family_->fitted(config); }

 private:
  Launch pass(const Gemm& form, std::string_view path, const char* entry, int64_t blocks) const {
    return {.kernel = make_kernel(form, architecture_name(device_), path, entry, {}),
            .grid = {blocks},
            .block = {256},
            .dependent = device_.overlaps_kernels()};
  }

  Launch expansion(const Location& source, const Location& target, Storage storage, ExpandedForm form) const {
    const int64_t elements = storage.matrices * storage.lines * storage.length;
    Launch launch = pass(plain_product({}, ElementType::C64, ElementType::C64), "gemm/wide/split/real/expand.cu",
                         "expand_c64", ceil_div(elements, 1024));
    Words job = source.words();
    job.insert(job.end(), {target.address, target.leading, target.batch_stride});
    for (const int64_t value : {elements, storage.lines, storage.length, static_cast<int64_t>(form)})
      job.push_back(Word::constant(value));
    launch.arguments = {job, conjugates_words()};
    return launch;
  }

  Launch finish(const Location& products) const {
    const auto& [m, n, k, batch] = gemm_.shape;
    Gemm form = plain_product({}, ElementType::C64, ElementType::C64);
    form.epilogue = gemm_.epilogue;
    Launch launch = pass(form, "gemm/wide/split/real/finish.cu", "finish_c64",
                         std::min(ceil_div(batch * m * ceil_div(n, 128), 8), 4 * device_.sm_count));
    launch.arguments = {shape_words(gemm_.shape), products.words(), epilogue_words()};
    return launch;
  }

  std::string_view name_;
  Gemm gemm_;
  Gemm view_;
  DeviceFacts device_;
  std::unique_ptr<const Template> family_;
};

std::unique_ptr<const Template> in_bounded_scratch(MakeFamily make, const Gemm& gemm, const DeviceFacts& device) {
  if (why_not_real(gemm)) return make(gemm, device);
  const Gemm piece = largest_real_piece(gemm);
  if (piece == gemm || !RealScratch(piece).fits()) return make(gemm, device);
  return make_in_pieces(make, gemm, device, piece.shape);
}

std::unique_ptr<const Template> whole_real_hopper(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<AsReal>("real_hopper", gemm::make_hopper, gemm, device);
}

std::unique_ptr<const Template> whole_real_mma(const Gemm& gemm, const DeviceFacts& device) {
  return std::make_unique<AsReal>("real_mma", gemm::make_mma, gemm, device);
}

}  // namespace

std::unique_ptr<const Template> make_real_hopper(const Gemm& gemm, const DeviceFacts& device) {
  return in_bounded_scratch(whole_real_hopper, gemm, device);
}

std::unique_ptr<const Template> make_real_mma(const Gemm& gemm, const DeviceFacts& device) {
  return in_bounded_scratch(whole_real_mma, gemm, device);
}

}  // namespace autotune::gemm::wide
