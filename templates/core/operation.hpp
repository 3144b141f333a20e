#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/cost.hpp"
#include "core/description.hpp"
#include "core/device.hpp"
#include "core/plan.hpp"
#include "core/test_case.hpp"
#include "core/work.hpp"
#include "support/numbers.hpp"
#include "support/settings.hpp"

namespace autotune {

struct Problem {
  std::string operation;
  Settings variant;  // Matched exactly.
  Settings sizes;
  Settings details;  // Facts of a call that affect its plan, but that a stored winner need not match.

  bool operator==(const Problem&) const = default;
};

using Config = Settings;

struct Parameter {
  std::string name;
  std::vector<Value> values;
};

/// Why a config cannot serve a problem. The text lives as long as the template.
using Objection = std::optional<std::string_view>;

/// The output tile of one level of a kernel, and its arithmetic intensity.
struct Reuse {
  std::string_view level;  // Such as "block" or "thread".
  int64_t rows = 0;
  int64_t columns = 0;
  double flops_per_byte = 0;
};

/// A kernel template, applied to one problem on one device.
class Template {
 public:
  virtual ~Template() = default;

  virtual std::string_view name() const = 0;
  virtual const std::vector<Parameter>& parameters() const = 0;

  /// Parameters added after a release, each with the value that older stored configs imply.
  virtual Settings added_parameters() const { return {}; }

  /// Why no config of this template can serve the problem.
  virtual Objection why_unfit() const = 0;

  /// Requires that `why_unfit` and `why_unknown` have no objection.
  virtual Objection why_invalid(const Config& config) const = 0;

  /// Like `why_invalid`, but lists every broken rule. Empty if the template cannot.
  virtual std::vector<std::string_view> objections(const Config& /*config*/) const { return {}; }

  /// Whether the template is made for problems like this one, which calibrations may not have covered. Its defaults
  /// then compete with a portfolio that has none of its configs.
  virtual bool is_specialist() const { return false; }

  /// A hash that changes when a user edits the template. Empty for built-in templates.
  virtual std::string_view edition() const { return {}; }

  /// A hash of the data files used for verification. Empty if there are none or they are unavailable.
  virtual std::string data_hash() const { return {}; }

  /// `plan`, `estimate`, `cost` and `reuse` require a valid config.
  virtual Plan plan(const Config& config) const = 0;
  virtual std::optional<Seconds> estimate(const Config& config) const = 0;

  /// The parts of `estimate`, which must not be empty.
  virtual Cost cost(const Config& config) const { return {.loop = estimate(config).value()}; }

  /// Ordered from the outermost level inwards. Empty if unknown.
  virtual std::vector<Reuse> reuse(const Config& /*config*/) const { return {}; }

  /// The few configs that untuned problems choose from. Some may be invalid for this one.
  virtual std::vector<Config> defaults() const = 0;

  /// Values to try, in this order, when a config from another problem is invalid for this one.
  virtual const std::vector<Parameter>& remedies() const;

  /// A config as a portfolio holds it: with one fixed value for each option that `fitted` chooses.
  virtual Config portfolio_form(Config config) const { return config; }

  /// The few valid configs for this problem that a portfolio's config stands for. Requires that `why_unfit` and
  /// `why_unknown` have no objection.
  virtual std::vector<Config> fitted(const Config& config) const;

  /// Objects if the config has a parameter or value that the template lacks.
  Objection why_unknown(const Config& config) const;

  /// Runs all three checks. Use it for stored configs, which may predate a change to the template.
  Objection why_refused(const Config& config) const;

  /// Identifies the plan and data files for which a timing or verification is valid.
  std::string stamp(const Plan& plan) const;

  /// The data hashes are compared only if both stamps have one.
  bool has_stamp(const Plan& plan, std::string_view stored) const;
};

using Templates = std::vector<std::unique_ptr<const Template>>;

const Template* find_template(const Templates& templates, std::string_view name);

/// Adds to a stored config the parameters that its template has gained since.
Config with_added_parameters(const Template& source, Config config);

/// Parses a stored config, and does the same. The template may be null.
Config read_config(const Template* source, std::string_view text);

/// A stored config, checked against the current templates, which must outlive it.
struct StoredConfig {
  StoredConfig(const Templates& templates, std::string_view template_name, std::string_view text);

  /// The current plan if it still has this stamp. Otherwise the stored measurements are stale.
  std::optional<Plan> unchanged_plan(std::string_view stamp) const;

  const Template* source;
  Config config;
  Objection objection;
};

/// A problem's coordinates for nearest-neighbour search.
using Position = std::vector<float>;

/// The L1 distance, so that tall and wide shapes differ. Doubling one size gives 1.
double distance(const Position& one, const Position& other);

/// A related problem whose plans `complete` can adapt to the original problem, at an extra cost of `time`.
struct Fallback {
  Problem problem;
  std::function<Plan(Plan)> complete;
  Seconds time{};
};

/// Sample problems that decide which kernels a pack holds for unforeseen calls.
struct PackSamples {
  std::vector<Problem> for_speed;        // With fallbacks, their kernels serve most problems well.
  std::vector<Problem> for_no_scratch;   // Common calls that have no scratch for a fallback.
  std::vector<Problem> for_last_resort;  // Their `last_resort` kernels serve every problem.
  std::vector<Problem> for_defaults;     // The first default config of each is packed.
};

/// The other shapes on which a user's kernel can be verified: the named ones, and perhaps any that is valid.
struct VerifyShapes {
  std::vector<Settings> named;
  bool allows_any = false;
};

/// The problems that a description stands for.
struct DescribedProblems {
  std::vector<Problem> problems;
  bool is_range = false;
  bool has_alternatives = false;  // The problems include their `alternatives`; a winner for any one suffices.
};

/// No two problems of an operation have the same type and shape.
struct ProblemName {
  std::string type;
  std::string shape;
  std::string input_type;  // The type without that of the result. A pack is made fast for whole input types.

  std::string text() const { return type + " " + shape; }
};

/// A computation that can be tuned: one that is built in, or a user's kernel. Everything outside its own folder knows
/// it only through this interface. The defaults suit an operation whose problems are only sizes.
class Operation {
 public:
  virtual ~Operation() = default;

  virtual std::string_view name() const = 0;

  virtual std::span<const Field> fields() const { return {}; }

  /// `read_shape` and `read` throw a BadInput failure that says what to write instead.
  virtual SizeRange read_shape(const std::string& text) const;
  virtual DescribedProblems read(const Description& description) const;

  virtual ProblemName printed_name(const Problem& problem) const;
  virtual Work work(const Problem& problem) const = 0;

  /// Nothing if the problem is not understood, or has a size of 0.
  virtual std::optional<Position> position(const Problem& problem) const;

  /// Interchangeable problems that the user need not choose between, including this one. All give the same list.
  virtual std::vector<Problem> alternatives(const Problem& problem) const { return {problem}; }

  /// The problem with each possible value of `Problem::details`.
  virtual std::vector<Problem> forms(const Problem& problem) const { return {problem}; }

  /// The variant keys that were added after a release. A problem leaves such a key out while it has its default value,
  /// so that the rows stored without it still match.
  virtual std::vector<std::string> optional_keys() const { return {}; }

  virtual std::vector<std::string> template_names() const { return {std::string(name())}; }
  bool has_one_template() const { return template_names().size() == 1; }
  virtual Templates templates(const Problem& problem, const DeviceFacts& device) const = 0;

  /// Whether its templates estimate their configs' times.
  virtual bool has_estimates() const { return true; }

  /// The kinds of problem that have a calibration each, as some of the keys of their variants.
  virtual std::vector<Settings> kinds() const { return {}; }

  /// The kinds whose calibrations can serve the problem, its own first.
  virtual std::vector<Settings> kinds_serving(const Problem& /*problem*/) const { return {}; }

  /// The problems that a kind is calibrated on. Any leading part of the list is spread like the whole, and the first
  /// has the kind's usual variant. A `multiple` above 1 continues the list to that many times its length.
  virtual std::vector<Problem> calibration_problems(const Settings& /*kind*/, size_t /*multiple*/) const { return {}; }

  /// Problems of the same variant that a program which makes this call may make too, the likeliest first.
  virtual std::vector<Problem> likely_next(const Problem& problem) const { return {problem}; }

  /// A call's slots and buffers, and the reference that computes the expected outputs.
  virtual TestCase test_case(const Problem& problem, const DeviceFacts& device) const = 0;

  /// The problem as the config's caller sees it. If a user's interface parameters change the work or the data, the
  /// config's values for them are its details. Only configs with those values are valid for it, and share its test
  /// case.
  virtual Problem for_config(const Problem& problem, const Config& /*config*/) const { return problem; }

  /// What outputs are compared with, where that varies: "reference_kernel", "expected_file", "default_config" or
  /// "check_kernel", joined by a plus if there are several; or "nothing".
  virtual std::string reference_name() const { return {}; }

  /// What a reader of its results must know, such as that an output is not checked.
  virtual std::vector<std::string> caveats() const { return {}; }

  /// A likely cause to add to the message of a crash. Empty if none is known.
  virtual std::string crash_hint() const { return {}; }

  /// The library that winners are compared with. Empty means the default config.
  virtual std::string_view baseline_name() const { return {}; }

  /// Whether a config may run only at sizes that it was verified for, as with a user's kernel. Otherwise a valid config
  /// is right for every problem.
  virtual bool verifies_ranges() const { return false; }
  virtual VerifyShapes verify_shapes() const { return {}; }

  // The functions from here to `preparations` serve packs, which are used without a compiler.

  /// A calibrated problem in each variant for which its kind's portfolio is packed.
  virtual std::vector<Problem> packed_variants(const Problem& problem) const { return {problem}; }

  virtual std::vector<Fallback> fallbacks(const Problem& /*problem*/, const DeviceFacts& /*device*/) const {
    return {};
  }

  /// A plan that serves any problem and needs no scratch.
  virtual std::optional<Plan> last_resort(const Problem& /*problem*/, const DeviceFacts& /*device*/) const {
    return std::nullopt;
  }
  virtual PackSamples samples() const { return {}; }

  /// The plans of the entry points that prepare this operation's inputs. Every pack of it holds their kernels.
  virtual std::vector<Plan> preparations(const DeviceFacts& /*device*/) const { return {}; }

  /// A kernel of each template. Their ids change when a release compiles the same source with other macros.
  virtual std::vector<Kernel> sample_kernels() const { return {}; }

  /// The sample kernels of the templates that a kind is calibrated with.
  virtual std::vector<Kernel> sample_kernels_of(const Settings& /*kind*/) const { return sample_kernels(); }
};

}  // namespace autotune
