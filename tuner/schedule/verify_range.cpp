// A range starts as the tuned shape and grows one axis at a time, in steps to odd sizes, which no tile divides. A step
// is kept if the new corners pass. The first failed step stops growth in that direction.
#include "schedule/verify_range.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "schedule/shape_checks.hpp"

namespace autotune {
namespace {

using Kind = ShapeChecks::Result::Kind;

/// How far past an odd size to search for one that the constraints allow.
constexpr int64_t farthest_nudge = 4096;

/// Each axis ends at its own small prime, so that a kernel which confuses two sizes fails.
constexpr std::array<int64_t, 8> small_primes{13, 37, 5, 3, 7, 3, 5, 3};

/// Steps up to the first factor are always taken; up to the second, only while they are quick; and beyond it, only
/// while their operands are small too.
constexpr double required_factor = 2;
constexpr double usual_factor = 16;
constexpr double small_bytes = 0x1p28;

/// Other programs may share the GPU, so operands stay under this, unless the tuned shape's are nearly as large.
constexpr double most_verified_bytes = 12 * 0x1p30;

/// The factors of the tuned sizes at which the steps aim. 0.3 is capped by a small prime, and 0 stands for size 1.
constexpr std::array<double, 11> growth_factors{0.61, 0.3, 0, 1, 2, 4, 16, 64, 256, 1024, 4096};

class Growth {
 public:
  Growth(std::string config, const Sizes& own, ShapeChecks& checks, VerificationLog& log)
      : config_(std::move(config)), own_(own), low_(own), high_(own), checks_(checks), log_(log) {}

  /// Moves these axes' lower or upper ends together. Returns false if the constraints allow no such shape.
  bool step(const std::vector<size_t>& axes, double factor) {
    const bool is_up = factor >= 1;
    const auto has_ended = [&](size_t axis) { return ended_.contains({axis, is_up}); };
    if (std::ranges::any_of(axes, has_ended)) return true;
    const std::optional<Sizes> corner = next_corner(axes, factor);
    if (!corner) return false;
    // With the other sizes at their opposite ends, the shape is as lopsided as the range allows.
    Sizes lopsided = is_up ? low_ : high_;
    for (const size_t axis : axes) lopsided[axis] = (*corner)[axis];
    if (fits(*corner, factor) && widen(is_up ? low_ : *corner, is_up ? *corner : high_, lopsided)) return true;
    for (const size_t axis : axes) ended_.emplace(axis, is_up);
    return true;
  }

  /// A shape that the user named counts by itself, and widens the range if the corners that it adds pass too.
  void add_named(const Sizes& sizes, const VerifyShapes& shapes, const TuneJob& job) {
    if (sizes == own_ || !checks_.allows(config_, sizes) || !passes(sizes)) return;
    has_named_ = true;
    log_.add(
        make_verification(job.operation, checks_.problem_at(sizes), job.device, config_, db::Verification::passed, ""));
    Sizes low = low_;
    Sizes high = high_;
    for (size_t i = 0; i < sizes.size(); ++i) {
      low[i] = std::min(low[i], sizes[i]);
      high[i] = std::max(high[i], sizes[i]);
    }
    const auto can_check = [&](const Sizes& corner) {
      if (corner == own_ || std::ranges::count(shapes.named, checks_.problem_at(corner).sizes) > 0) return true;
      return shapes.allows_any && (corner == high_ || fits(corner, 1, sizes));
    };
    if (can_check(low) && can_check(high)) widen(low, high, sizes);
  }

  /// A pass clears a crash, or a wrong answer under other tolerances, so those shapes get another try.
  void retry_faults() {
    const VerificationRecord record = log_.record_of(config_);
    for (const VerificationRecord::Fault& fault : record.faults()) {
      const Sizes sizes = numbers_in(fault.sizes);
      if (!fault.is_final && checks_.allows(config_, sizes)) checks_.check(config_, sizes);
    }
  }

  void store(const TuneJob& job) {
    std::vector<std::string> lines = job.operation.caveats();
    for (const auto& [output, elements] : checks_.unwritten(config_)) lines.push_back(elements);
    for (const std::string& cause : causes_) lines.push_back("the range ends because, " + cause);
    db::Verification pass = make_verification(job.operation, job.problem, job.device, config_, db::Verification::passed,
                                              fmt::format("{}", fmt::join(lines, "\n")));
    pass.low = to_text(checks_.problem_at(low_).sizes);
    pass.high = to_text(checks_.problem_at(high_).sizes);
    log_.add(std::move(pass));
  }

  std::string why_confined() const {
    if (low_ != high_ || has_named_) return {};
    return causes_.empty() ? "there is no other shape to verify it on" : causes_[0];
  }

 private:
  /// The first allowed shape at or above the odd target, or else the tuned sizes times a power of two.
  std::optional<Sizes> next_corner(const std::vector<size_t>& axes, double factor) const {
    const bool is_up = factor >= 1;
    const Sizes& old = is_up ? high_ : low_;
    const auto aim_at = [&](double scale, int64_t nudge, bool is_odd) {
      Sizes sizes = old;
      for (const size_t axis : axes) {
        int64_t size = std::llround(std::min(static_cast<double>(own_[axis]) * scale, 0x1p60));
        if (is_odd) size = is_up ? (size | 1) + 2 : size | 1;
        if (is_odd && scale < 0.5) size = std::min(size, small_primes.at(axes[0]));
        sizes[axis] = std::max<int64_t>(size + nudge, 1);
      }
      return sizes;
    };
    const auto is_further = [&](const Sizes& sizes) {
      return std::ranges::all_of(axes, [&](size_t i) { return is_up ? sizes[i] > old[i] : sizes[i] < old[i]; });
    };
    for (int64_t nudge = 0; nudge < farthest_nudge; ++nudge) {
      const Sizes sizes = aim_at(factor, nudge, true);
      if (!is_further(sizes)) break;
      if (checks_.allows(config_, sizes)) return sizes;
    }
    const Sizes sizes = aim_at(is_up ? factor : std::exp2(std::round(std::log2(factor))), 0, false);
    return is_further(sizes) && checks_.allows(config_, sizes) ? std::optional(sizes) : std::nullopt;
  }

  bool fits(const Sizes& corner, double factor, const Sizes& known_to_fit = {}) const {
    const double known = checks_.bytes_at(config_, known_to_fit.empty() ? own_ : known_to_fit).value_or(0);
    const double most = factor > usual_factor ? small_bytes : std::max(most_verified_bytes, 2.5 * known);
    return checks_.bytes_at(config_, corner).value_or(HUGE_VAL) <= most;
  }

  bool widen(const Sizes& low, const Sizes& high, const Sizes& lopsided) {
    const SizeRange range{checks_.problem_at(low).sizes, checks_.problem_at(high).sizes};
    const VerificationRecord record = log_.record_of(config_);
    for (const VerificationRecord::Fault& fault : record.faults()) {
      if (!range.contains(fault.sizes)) continue;
      if (fault.is_final) return end_with(describe_fault(fault.stored));
      if (const Sizes sizes = numbers_in(fault.sizes); !checks_.allows(config_, sizes) || !passes(sizes)) return false;
    }
    if (checks_.allows(config_, lopsided) && checks_.check(config_, lopsided).kind == Kind::Failed)
      return passes(lopsided);
    for (const Sizes& corner : {low, high}) {
      if (!checks_.allows(config_, corner) || !passes(corner)) return false;
    }
    low_ = low;
    high_ = high;
    return true;
  }

  bool passes(const Sizes& sizes) {
    const ShapeChecks::Result& result = checks_.check(config_, sizes);
    return result.kind == Kind::Passed || end_with(result.cause);
  }

  bool end_with(const std::string& cause) {
    if (std::ranges::count(causes_, cause) == 0) causes_.push_back(cause);
    return false;
  }

  std::string config_;
  Sizes own_;
  Sizes low_;
  Sizes high_;
  ShapeChecks& checks_;
  VerificationLog& log_;
  std::set<std::pair<size_t, bool>> ended_;  // By axis, and whether it is the upper end.
  std::vector<std::string> causes_;
  bool has_named_ = false;
};

/// The configs take each step in turn, so that a shape is prepared once for both.
void grow(std::vector<Growth>& growths, size_t axes, Seconds allowance) {
  Seconds last_round{};
  for (const double factor : growth_factors) {
    if (factor > required_factor) {
      allowance -= last_round;
      if (allowance < last_round * 3) return;
    }
    const Clock::time_point start = Clock::now();
    std::vector<std::vector<size_t>> tied(growths.size());  // Constraints may let these axes move only together.
    for (size_t axis = 0; axis < axes; ++axis) {
      for (size_t i = 0; i < growths.size(); ++i) {
        if (!growths[i].step({axis}, factor)) tied[i].push_back(axis);
      }
    }
    for (size_t i = 0; i < growths.size(); ++i) {
      if (tied[i].size() > 1) growths[i].step(tied[i], factor);
    }
    last_round = Clock::now() - start;
  }
}

std::string verify(const TuneJob& job, ShapeChecks& checks, VerificationLog& log, const std::string& winner,
                   Seconds allowance) {
  const Sizes own = numbers_in(job.problem.sizes);
  if (const ShapeChecks::Result& result = checks.check(winner, own); result.kind != Kind::Passed) {
    throw Failure(
        Cause::Internal,
        fmt::format("the fastest config, {}, failed when it was verified again {}; tune again", winner, result.cause));
  }
  std::vector<Growth> growths{{winner, own, checks, log}};
  const std::string usual = default_config_of(job, job.problem).value_or(winner);
  if (usual != winner && checks.check(usual, own).kind == Kind::Passed) growths.emplace_back(usual, own, checks, log);

  const VerifyShapes shapes = job.operation.verify_shapes();
  if (shapes.allows_any) grow(growths, own.size(), allowance);
  for (const Settings& named : shapes.named) {
    for (Growth& growth : growths) growth.add_named(numbers_in(named), shapes, job);
  }
  for (Growth& growth : growths) {
    growth.retry_faults();
    growth.store(job);
  }
  return growths[0].why_confined();
}

}  // namespace

std::string verify_range(const TuneJob& job, const TunerServices& services, const std::string& winner,
                         Seconds allowance) {
  VerificationLog log(job, services);
  ShapeChecks checks(job, services, log);
  try {
    std::string why_confined = verify(job, checks, log, winner, allowance);
    log.commit();
    return why_confined;
  } catch (...) {
    log.commit();
    throw;
  }
}

}  // namespace autotune
