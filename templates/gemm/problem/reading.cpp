#include "gemm/problem/reading.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string.hpp>
#include <map>
#include <set>
#include <utility>

#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune::gemm {
namespace {

[[noreturn]] void refuse_shape(std::string_view text, std::string_view cause) {
  refuse_input(
      fmt::format("bad shape '{}': {}. Write MxNxK with positive whole numbers, as in 2048x2048x2048, or one "
                  "number for a cube. M may be a range, as in 1..512x4096x4096",
                  text, cause));
}

int64_t size_in_shape(std::string_view shape, const std::string& piece) {
  const std::optional<int64_t> size = parse_integer(piece);
  if (piece.empty()) refuse_shape(shape, "a size is missing");
  if (!size)
    refuse_shape(shape, piece + (boost::all(piece, boost::is_digit()) ? " is too large" : " is not a whole number"));
  if (*size <= 0) refuse_shape(shape, piece + " is not positive");
  // As in 1,024,512, which may be one number.
  if (piece[0] == '0') refuse_shape(shape, piece + " starts with a zero");
  return *size;
}

/// The trimmed text before `..`, and that after it if it is there. An ellipsis, which editors put for it, counts too.
std::pair<std::string, std::optional<std::string>> split_range(const std::string& text) {
  const std::string plain = boost::replace_all_copy(text, "…", "..");
  const size_t dots = plain.find("..");
  if (dots == std::string::npos) return {boost::trim_copy(text), std::nullopt};
  return {boost::trim_copy(plain.substr(0, dots)), boost::trim_copy(plain.substr(dots + 2))};
}

/// Conjugation is given at launch, so a conjugate transpose, `c`, is the same problem as a transpose.
size_t read_layout(const std::string& text) {
  std::string plain = lower_case(text);
  std::ranges::replace(plain, 'c', 't');
  return index_of_name("layout", std::ranges::count(layout_names, plain) > 0 ? plain : text, layout_names);
}

/// Flags and a workload's rows both become problems through this class, so both can express the same keys.
class ProblemReader {
 public:
  ProblemReader(const Description& description, Grouping grouping) {
    given_.grouping = grouping;
    if (description.shape) set_shape(*description.shape);
    for (const auto& [field, text] : description.flags) set(field, text);
    is_row_ = !description.row.empty();
    // In a file of mixed types, --math can only be meant for the rows whose types have that math.
    if (is_row_) math_if_fit_ = std::exchange(math_, std::nullopt);
    for (const auto& [field, text] : description.row) set(field, text);
    settle_inputs();
  }

  DescribedProblems problems() const {
    if (given_.grouping != Grouping::None && !groups_)
      refuse_input(is_row_ ? "groups is missing; every grouped row needs it"
                           : "--groups is missing, as in: --groups 8");
    DescribedProblems all{.is_range = last_m_.has_value(),
                          .has_alternatives = can_split(given_) && !math_ && !math_if_fit_};
    for (auto [m, gemm] : ladder(given_.shape.m, last_m_.value_or(given_.shape.m))) {
      all.problems.push_back(to_problem(gemm));
      gemm.math = Math::Split;
      if (all.has_alternatives) all.problems.push_back(to_problem(gemm));
    }
    return all;
  }

 private:
  void set_shape(const std::string& text) {
    const auto [low, high] = read_shape(text);
    given_.shape = {integer(low, "m"), integer(low, "n"), integer(low, "k")};
    if (split_range(text).second) last_m_ = integer(high, "m");
  }

  void set(std::string_view field, const std::string& text) {
    constexpr std::array<std::string_view, 6> truths{"0", "1", "no", "yes", "false", "true"};
    const auto type = [&] { return type_named(field, standard_type_name(text)); };
    if (field == "m") set_m(text);
    if (field == "n") given_.shape.n = one_size(field, text);
    if (field == "k") given_.shape.k = one_size(field, text);
    if (field == "batch") given_.shape.batch = one_size(field, text);
    if (field == "groups") groups_ = one_size(field, text);
    if (field == "along")
      given_.grouping = static_cast<Grouping>(1 + index_of_name(field, text, std::span(grouping_names).subspan(1)));
    if (field == "dtype") in_ = type();
    if (field == "scaling") scaling_ = lower_case(text) == "none" ? std::nullopt : std::optional(text);
    if (field == "weights") weights_ = text;
    if (field == "math") math_ = static_cast<Math>(index_of_name(field, text, math_names));
    if (field == "layout") layout_ = read_layout(text);
    if (field == "epilogue") given_.epilogue.set_steps(text);
    if (field == "out_dtype") out_ = type();
    if (field == "reads_c") given_.epilogue.reads_c = index_of_name(field, text, truths) % 2 == 1;
    if (field == "pointer_arrays") given_.has_pointer_arrays = index_of_name(field, text, truths) % 2 == 1;
    if (field == "align") set_alignments(text);
    if (field.starts_with("align_")) alignments_.at(static_cast<size_t>(field.back() - 'a')) = alignment(field, text);
  }

  /// Scales imply e4m3. Whatever else is not plain implies bf16, and both imply the layout of a model's layers.
  void settle_inputs() {
    given_.weights = WeightFormat::read(weights_, in_.value_or(ElementType::BF16));
    const bool is_of_a_model = scaling_ || !given_.is_plain();
    const ElementType usual = scaling_ ? ElementType::E4M3 : is_of_a_model ? ElementType::BF16 : ElementType::F32;
    given_.set_input_type(in_.value_or(usual));
    if (scaling_) given_.set_scaling(*scaling_);
    if (scaling_ && given_.weights.is_quantized())
      refuse_input(fmt::format("give only one of {} and {}", spelled("scaling"), spelled("weights")));
    if (scaling_ && given_.input_type() != ElementType::E4M3)
      refuse_input(fmt::format("{} applies only to {} e4m3", spelled("scaling"), spelled("dtype")));
    given_.set_layout(layout_                          ? layout_names[*layout_]
                      : given_.grouping == Grouping::K ? "tn"
                      : is_of_a_model                  ? "nt"
                                                       : "nn");
    if (!groups_) return;
    if (given_.shape.batch > 1) refuse_input("a grouped product has no batches");
    given_.shape.batch = *groups_;
  }

  void set_m(const std::string& text) {
    const auto [first, last] = split_range(text);
    given_.shape.m = one_size("m", first);
    if (last) last_m_ = one_size("m", *last);
    if (last_m_ && *last_m_ < given_.shape.m)
      refuse_input(fmt::format("m is '{}'; a range starts with its smaller end", text));
  }

  void set_alignments(const std::string& text) {
    const std::vector<std::string> pieces = split(text, ", ");
    if (pieces.size() != alignments_.size()) {
      refuse_input(fmt::format("{} is '{}'; it takes bytes for A, B and C, as in {}", spelled("align"), text,
                               is_row_ ? "16 16 4" : "16,16,4"));
    }
    for (size_t i = 0; i < pieces.size(); ++i) alignments_.at(i) = alignment("align", pieces[i]);
  }

  /// A field's flag or column, whichever the user wrote, for messages.
  std::string spelled(std::string_view field) const {
    return is_row_ ? std::string(field) : "--" + Field{std::string(field)}.flag();
  }

  int64_t one_size(std::string_view field, const std::string& text) const {
    if (split_range(text).second)
      refuse_input(fmt::format("{} is '{}'; only m may be a range, with two ends", spelled(field), text));
    return read_size(spelled(field), text);
  }

  Alignment alignment(std::string_view field, const std::string& text) const {
    const int64_t bytes = parse_integer(text).value_or(0);
    if (bytes < 1 || !std::has_single_bit(static_cast<uint64_t>(bytes)))
      refuse_input(fmt::format("{} has '{}'; it needs a power of two", spelled(field), text));
    return alignment_of(static_cast<uint64_t>(bytes));
  }

  /// The problems to tune so that every M from `first` to `last` has one of its own variant within a factor of two: the
  /// ends, the powers of two, and the sizes halfway between those.
  std::map<int64_t, Gemm> ladder(int64_t first, int64_t last) const {
    std::map<int64_t, Gemm> rungs{{last, problem_at(last)}};
    for (auto power = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(first))); power <= last && first < last;
         power *= 2) {
      if (const int64_t halfway = power * 3 / 2; halfway > first && halfway < last)
        rungs[halfway] = problem_at(halfway);
      // Where M is the length of a stored row it decides the alignment, and a winner serves only its own.
      std::set<std::array<Alignment, 3>> alignments;
      const int64_t start = std::max(power, first);
      for (int64_t m = start; m <= last && m < std::min(start + best_alignment, 2 * power); ++m) {
        const Gemm gemm = problem_at(m);
        if (alignments.insert({gemm.a.alignment, gemm.b.alignment, gemm.c.alignment}).second) rungs[m] = gemm;
      }
    }
    return rungs;
  }

  Gemm problem_at(int64_t m) const {
    Gemm gemm = given_;
    gemm.shape.m = m;
    const ElementType in = gemm.input_type();
    gemm.c.type = out_.value_or(default_output(in));
    if ((gemm.c.type != ElementType::F32 || is_wide(in)) && gemm.c.type != default_output(in)) {
      refuse_input(fmt::format("{} inputs cannot give {}; leave out {}{}", name_of(in), name_of(gemm.c.type),
                               spelled("out_dtype"), is_wide(in) ? "" : ", or make it f32"));
    }
    const auto fits = [&](Math math) {
      return math == Math::Fma || in == ElementType::F32 || (math == Math::Split && is_wide(in));
    };
    gemm.math = math_.value_or(math_if_fit_ && fits(*math_if_fit_) ? *math_if_fit_ : Math::Fma);
    if (!fits(gemm.math)) {
      refuse_input(fmt::format("{}{} applies only to {} f32{}", spelled("math"), is_wide(in) ? " tf32" : "",
                               spelled("dtype"), gemm.math == Math::Split ? ", f64, c64 and c128" : ""));
    }
    if (const Objection objection = why_not_a_product(gemm)) refuse_input(std::string(*objection));
    require_room(gemm);

    gemm.align_as_contiguous();
    // The library cannot see how the matrices in pointer arrays are aligned, so that is no part of the problem.
    if (gemm.has_pointer_arrays) return gemm;
    const auto align = [&](char matrix, Alignment& bytes, ElementType type) {
      bytes = alignments_.at(static_cast<size_t>(matrix - 'A')).value_or(bytes);
      if (bytes >= size_of(type)) return;
      refuse_input(fmt::format("{} gives {} only {} bytes; {} needs a power of two from {}", spelled("align"), matrix,
                               bytes, name_of(type), size_of(type)));
    };
    align('A', gemm.a.alignment, gemm.a.type);
    align('B', gemm.b.alignment, gemm.b.type);
    align('C', gemm.c.alignment, gemm.c.type);
    if (gemm.weights.is_quantized() && gemm.b.alignment != best_alignment)
      refuse_input(
          fmt::format("{} gives B only {} bytes; quantized weights have 16", spelled("align"), gemm.b.alignment));
    return gemm;
  }

  void require_room(const Gemm& gemm) const {
    for (const Storage& storage : {gemm.stored_a(), gemm.stored_b(), gemm.stored_c()}) {
      if (storage.bytes() < static_cast<double>(most_operand_bytes)) continue;
      const std::string cause = "a matrix, with its batches, would take 1 TiB or more";
      if (is_row_) refuse_input(cause);
      refuse_shape(fmt::format("{}x{}x{}", gemm.shape.m, gemm.shape.n, gemm.shape.k), cause);
    }
  }

  bool is_row_ = false;
  Gemm given_;  // But for the fields below, whose defaults depend on others.
  std::optional<int64_t> last_m_;
  std::optional<int64_t> groups_;
  std::optional<ElementType> in_;
  std::optional<ElementType> out_;
  std::optional<size_t> layout_;
  std::optional<std::string> scaling_;
  std::string weights_ = "none";
  std::optional<Math> math_;
  std::optional<Math> math_if_fit_;
  std::array<std::optional<Alignment>, 3> alignments_;
};

}  // namespace

bool can_split(const Gemm& gemm) { return has_math(gemm.input_type()) && !gemm.has_pointer_arrays; }

SizeRange read_shape(const std::string& text) {
  std::vector<std::string> pieces;
  boost::split(pieces, boost::replace_all_copy(text, "×", "x"), boost::is_any_of("xX,*"));
  if (pieces.size() != 1 && pieces.size() != 3) refuse_shape(text, fmt::format("it has {} sizes", pieces.size()));

  std::vector<int64_t> sizes;
  std::optional<int64_t> last_m;
  for (const std::string& piece : pieces) {
    const auto [first, last] = split_range(piece);
    if (last && (pieces.size() == 1 || !sizes.empty())) refuse_shape(text, "only M of MxNxK may be a range");
    sizes.push_back(size_in_shape(text, first));
    if (last) last_m = size_in_shape(text, *last);
  }
  if (last_m && *last_m < sizes[0]) refuse_shape(text, "a range starts with its smaller end");
  sizes.resize(3, sizes[0]);
  const auto with_m = [&](int64_t m) { return Settings{{"m", m}, {"n", sizes[1]}, {"k", sizes[2]}}; };
  return {with_m(sizes[0]), with_m(last_m.value_or(sizes[0]))};
}

DescribedProblems read(const Description& description, Grouping grouping) {
  const ProblemReader reader(description, grouping);
  return description.shape || !description.row.empty() ? reader.problems() : DescribedProblems();
}

}  // namespace autotune::gemm
