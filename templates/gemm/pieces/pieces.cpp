#include "gemm/pieces/pieces.hpp"

#include <algorithm>

#include "gemm/fallback/general.hpp"
#include "gemm/passes/arguments.hpp"
#include "gemm/pieces/cut.hpp"

namespace autotune::gemm {
namespace {

/// Bounds the size of a plan. Only a call that would run for hours has more pieces.
constexpr double most_pieces = 65536;

/// Copies of larger operands may not fit beside them in memory, and the plans that need no scratch are far slower.
constexpr int64_t most_whole_scratch_bytes = int64_t{8} << 30;

/// The part of C that one or more pieces compute, each from a span of K.
struct Region {
  Span m;
  Span n;
  Span batch;
};

/// Makes the plan's matrices start at this line, element of the line, and matrix of the batch.
void move_origin(Plan& plan, const Location& given, ElementType type, int64_t line, int64_t element, int64_t matrix) {
  const int64_t bytes = size_of(type);
  plan.offset_slot(
      given.address.value,
      {element * bytes, {{{given.leading.value, line * bytes}, {given.batch_stride.value, matrix * bytes}}}});
}

void move_input(Plan& plan, const Location& given, const Operand& operand, Span mn, Span k, Span batch) {
  const auto [line, element] = operand.k_major ? std::pair{mn, k} : std::pair{k, mn};
  move_origin(plan, given, operand.type, line.start, element.start, operand.is_shared ? 0 : batch.start);
}

/// A batch that is given as pointer arrays is cut only between its matrices.
void skip_pointers(Plan& plan, int64_t count) {
  for (const Slot slot : {AddressA, AddressB, AddressC}) plan.offset_slot(slot, {count * int64_t{sizeof(void*)}});
}

void set_beta(Plan& plan, ElementType in, double beta) {
  plan.replace_slot(Beta, {Word::From::Constant, scalar_bits(in, beta)});
  plan.replace_slot(BetaImaginary, Word::real(0));
}

class InPieces final : public Template {
 public:
  /// `whole` is the family for the whole problem, or null.
  InPieces(MakeFamily make, const Gemm& gemm, DeviceFacts device, const Shape& largest,
           std::unique_ptr<const Template> whole)
      : gemm_(gemm), device_(std::move(device)), whole_(whole && !whole->why_unfit() ? std::move(whole) : nullptr) {
    Cut cut(gemm.shape, largest);
    k_spans_ = std::move(cut.k);
    for (const Span batch : cut.batch) {
      for (const Span m : cut.m) {
        for (const Span n : cut.n) regions_.push_back({m, n, batch});
      }
    }
    for (const Region& region : regions_) {
      if (cuts_k()) passes_time_ += epilogue_pass_time(problem_of(region, gemm.shape.k), device_);
      for (const Span k : k_spans_) {
        const Gemm piece = piece_of(region, k);
        auto kind = std::ranges::find(kinds_, piece, &Kind::piece);
        if (kind == kinds_.end()) kind = kinds_.insert(kind, {piece, make(piece, device_)});
        ++kind->count;
      }
    }
  }

  std::string_view name() const override { return first().name(); }
  const std::vector<Parameter>& parameters() const override { return first().parameters(); }
  Settings added_parameters() const override { return first().added_parameters(); }
  const std::vector<Parameter>& remedies() const override { return first().remedies(); }

  bool is_specialist() const override { return (whole_ ? *whole_ : first()).is_specialist(); }

  Objection why_unfit() const override { return whole_ ? std::nullopt : why_pieces_are_unfit(); }

  Objection why_invalid(const Config& config) const override {
    return is_valid_whole(config) ? std::nullopt : why_invalid_in_pieces(config);
  }

  Plan plan(const Config& config) const override {
    if (runs_whole(config)) return whole_->plan(config);
    std::vector<Plan> by_kind;
    by_kind.reserve(kinds_.size());
    for (const Kind& kind : kinds_) by_kind.push_back(kind.family->plan(config));
    Plan all;
    for (const Region& region : regions_) all.append(plan_of(region, by_kind));
    return all;
  }

  std::optional<Seconds> estimate(const Config& config) const override { return cost(config).total(); }

  Cost cost(const Config& config) const override {
    if (runs_whole(config)) return whole_->cost(config);
    Cost sum{.pass_traffic = passes_time_};
    for (const Kind& kind : kinds_) sum.add(kind.family->cost(config), static_cast<double>(kind.count));
    return sum;
  }

  Config portfolio_form(Config config) const override { return first().portfolio_form(std::move(config)); }

  std::vector<Config> fitted(const Config& config) const override {
    std::vector<Config> configs = (whole_ ? *whole_ : first()).fitted(config);
    std::erase_if(configs, [&](const Config& each) { return why_invalid(each).has_value(); });
    return configs;
  }

  std::vector<Reuse> reuse(const Config& config) const override { return main_family(config).reuse(config); }

  std::vector<Config> defaults() const override {
    std::vector<Config> configs = whole_ ? whole_->defaults() : std::vector<Config>();
    for (const Kind& kind : kinds_) {
      for (Config& config : kind.family->defaults()) {
        if (std::ranges::find(configs, config) == configs.end()) configs.push_back(std::move(config));
      }
    }
    return configs;
  }

 private:
  /// The pieces that differ only in where they lie.
  struct Kind {
    Gemm piece;
    std::unique_ptr<const Template> family;
    int64_t count = 0;
  };

  bool cuts_k() const { return k_spans_.size() > 1; }
  bool is_valid_whole(const Config& config) const { return whole_ && !whole_->why_invalid(config); }
  const Template& first() const { return *kinds_.front().family; }
  const Template& main_family(const Config& config) const { return runs_whole(config) ? *whole_ : first(); }

  bool runs_whole(const Config& config) const {
    return is_valid_whole(config) &&
           (why_invalid_in_pieces(config) || whole_->plan(config).scratch_bytes <= most_whole_scratch_bytes);
  }

  Objection why_invalid_in_pieces(const Config& config) const {
    if (const Objection objection = why_pieces_are_unfit()) return objection;
    for (const Kind& kind : kinds_) {
      if (const Objection objection = kind.family->why_invalid(config)) return objection;
    }
    return std::nullopt;
  }

  Objection why_pieces_are_unfit() const {
    for (const Kind& kind : kinds_) {
      if (const Objection objection = kind.family->why_unfit()) return objection;
    }
    return std::nullopt;
  }

  Gemm problem_of(const Region& region, int64_t k) const {
    Gemm part = gemm_;
    part.shape = {region.m.length, region.n.length, k, region.batch.length};
    return part;
  }

  /// Where K is cut, the first piece writes bare products to scratch, and each later one adds its own to them.
  Gemm piece_of(const Region& region, Span k) const {
    if (!cuts_k()) return problem_of(region, k.length);
    Gemm piece = bare_product(problem_of(region, k.length));
    piece.epilogue.reads_c = k.start > 0;
    return piece;
  }

  Plan plan_of(const Region& region, const std::vector<Plan>& by_kind) const {
    Plan plan;
    for (const Span k : k_spans_) {
      const auto kind = std::ranges::find(kinds_, piece_of(region, k), &Kind::piece);
      Plan piece = by_kind[static_cast<size_t>(kind - kinds_.begin())];
      if (gemm_.has_pointer_arrays) {
        skip_pointers(piece, region.batch.start);
        return piece;
      }
      move_input(piece, given_a, gemm_.a, region.m, k, region.batch);
      move_input(piece, given_b, gemm_.b, region.n, k, region.batch);
      if (cuts_k()) set_beta(piece, gemm_.input_type(), k.start > 0 ? 1 : 0);
      plan.append(std::move(piece));
    }
    if (cuts_k()) plan = with_epilogue_pass(std::move(plan), problem_of(region, gemm_.shape.k), device_);
    move_origin(plan, given_c, gemm_.c.type, region.m.start, region.n.start, region.batch.start);
    if (const Bias bias = gemm_.epilogue.bias; bias != Bias::None)
      plan.offset_slot(AddressBias, {(bias == Bias::Row ? region.m : region.n).start * size_of(gemm_.c.type)});
    return plan;
  }

  Gemm gemm_;
  DeviceFacts device_;
  std::unique_ptr<const Template> whole_;  // Null if no config runs whole.
  std::vector<Region> regions_;
  std::vector<Span> k_spans_;
  std::vector<Kind> kinds_;
  Seconds passes_time_{};
};

}  // namespace

std::unique_ptr<const Template> make_for_any_size(MakeFamily make, const Gemm& gemm, const DeviceFacts& device) {
  std::unique_ptr<const Template> whole = make(gemm, device);
  const Shape largest = largest_piece(gemm, device);
  if (largest == gemm.shape || piece_count(gemm.shape, largest) > most_pieces) return whole;
  return std::make_unique<InPieces>(make, gemm, device, largest, std::move(whole));
}

std::unique_ptr<const Template> make_in_pieces(MakeFamily make, const Gemm& gemm, const DeviceFacts& device,
                                               const Shape& largest) {
  return std::make_unique<InPieces>(make, gemm, device, largest, nullptr);
}

}  // namespace autotune::gemm
