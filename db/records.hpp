// What the database stores. Keys, configs and statuses are text that it does not interpret.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace autotune::db {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Name, architecture and SM count identify a GPU. The facts let plans be made without it.
struct Gpu {
  std::string name;
  int64_t architecture = 0;
  int64_t sm_count = 0;
  std::string facts;

  bool is(const Gpu& other) const {
    return name == other.name && architecture == other.architecture && sm_count == other.sm_count;
  }
};

/// A measured peak: bytes per second for memory, or FLOP/s for an arithmetic unit.
struct Ceiling {
  std::string name;
  double per_second = 0;
  std::string measured_at;  // Left empty, the database sets it.
};

struct Key {
  Gpu gpu;
  std::string operation;
  std::string variant;
  std::string sizes;
};

/// A config, with the plan and compiler that it was measured with.
struct Candidate {
  std::string template_name;
  std::string config;
  std::string plan_hash;
  std::string compiler;  // As in "nvrtc-13.0", or "nvcc-13.0 after nvrtc-13.0" for a source that NVRTC refused.

  /// The compiler that is tried first. Only this one is known before compiling, so only this one tells candidates
  /// apart.
  std::string_view first_compiler() const { return std::string_view(compiler).substr(compiler.rfind(' ') + 1); }

  bool operator==(const Candidate& other) const {
    return template_name == other.template_name && config == other.config && plan_hash == other.plan_hash &&
           first_compiler() == other.first_compiler();
  }
};

/// How a time was taken. Times of different methods cannot be compared.
struct Method {
  std::string cache;
  bool separate_calls = false;  // A small kernel followed every call, and the time includes it.

  auto operator<=>(const Method&) const = default;
};

struct Timing {
  double seconds = 0;
  double spread = 0;  // The interquartile range over the median.
  double error = 0;   // The norm of the difference from the reference, over the reference's.
  int64_t samples = 0;
};

/// The occupancy of a config's main launch, as the driver reports it. Unknown figures are 0.
struct Residency {
  int64_t threads = 0;
  int64_t blocks_per_sm = 0;
  int64_t blocks_per_gpu = 0;  // Fewer than the SMs hold, if whole clusters do not fill them.
};

struct Trial {
  Candidate candidate;
  Method method;
  std::string status;
  std::optional<Timing> timing;
  std::string message;
  int64_t registers = 0;
  int64_t spill_bytes = 0;
  int64_t shared_bytes = 0;
  std::string search;     // A hash of its run's `Race::search`.
  std::string stored_at;  // The database sets it.
  Residency residency;
};

struct Finalist {
  Candidate candidate;
  Timing timing;
};

/// How clear a race's result is.
struct Lead {
  std::optional<double> margin;  // The runner-up's time over the winner's, less 1.
  int64_t ties = 0;              // How many runners-up tied with the winner.
  bool noisy = false;            // The timings varied too much to be trusted.
};

struct Race {
  std::string search;  // The search options, by which a repeated run is recognised.
  Method method;
  bool partial = false;
  std::vector<Finalist> finalists;  // The winner first.
  Lead lead;
  std::string confined;  // Why the winner was verified on no other shape. Empty if it was.
  /// A problem's winner comes from its newest complete race, meaning neither partial nor noisy. An incomplete race
  /// supersedes only the complete race whose `finished_at` is given here, having beaten its winner or found it
  /// unusable.
  std::string replaces;
};

/// An algorithm of the baseline library that beat that library's own choice.
struct FasterAlgorithm {
  std::string text;  // Empty if none did.
  double speedup = 0;
};

/// A race's winner measured afresh through the library, beside the baseline if there is one.
struct Benchmark {
  Timing timing;
  std::string baseline_name;  // "FUNCTION on PROBLEM" if the baseline lacks this problem, and ran that one unchecked.
  std::optional<Timing> baseline;
  FasterAlgorithm algorithm;
};

struct Winner {
  Key key;
  int64_t race_id = 0;
  Finalist finalist;
  Method method;
  bool partial = false;
  Lead lead;
  std::string finished_at;
  std::string search;
  std::string confined;
  std::string replaces;
  std::optional<Benchmark> benchmark;

  bool is_complete() const { return !partial && !lead.noisy; }
  /// The benchmark, or without one the race's timing alone.
  Benchmark figures() const { return benchmark.value_or(Benchmark{.timing = finalist.timing}); }
};

/// The fact that a config of a user's kernel passed over a range of sizes, or failed at one shape. Built-in configs
/// have only wrong answers, whose `code_hash` is the main kernel's id.
struct Verification {
  static constexpr std::string_view passed = "passed";

  Gpu gpu;
  std::string operation;
  std::string config;
  std::string sizes;  // The shape that the hashes are of.
  std::string low;    // Each size's least value.
  std::string high;
  std::string plan_hash;  // Covers the source, launches, reference, tolerances and data.
  std::string code_hash;  // Covers only what ran. Empty if that is not known.
  std::string status;     // `passed`, or a failed trial's.
  std::string message;    // For a pass: unwritten elements and what ended the range, one to a line.
  std::string stored_at;  // Left empty, the database sets it.

  bool has_passed() const { return status == passed; }
};

/// How one kind of untuned problem is served on a GPU. A database has at most one for each.
struct Calibration {
  Gpu gpu;
  std::string operation;
  std::string kind;    // Some keys of a variant.
  std::string search;  // Its options, by which a repeated run is recognised.
  bool partial = false;
  std::string finished_at;  // Left empty, the database sets it.
  std::string portfolio;    // JSON, as are the shapes.
  std::string shapes;

  /// For filters, a calibration is a problem without sizes.
  Key key() const { return {gpu, operation, kind, ""}; }
};

struct PackLabel {
  std::string compiler;
  std::string sources;
};

struct PackedSource {
  std::string name;
  std::string text;
};

struct PackedKernel {
  std::string id;
  std::string architecture;
  std::string entry;
  std::string checksum;
  std::string cubin;
};

}  // namespace autotune::db
