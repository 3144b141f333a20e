#include "explain/facts.hpp"

#include <fmt/format.h>

#include "explain/verified.hpp"
#include "select/forecast_method.hpp"
#include "text/format.hpp"

namespace autotune {
namespace {

/// A shorter kernel waits mostly for its own launch.
constexpr Seconds launch_latency{2e-6};

/// A smaller share of the time is not worth a remark.
constexpr double notable_share = 0.1;

std::string describe_time(const Evidence& evidence) {
  const db::Benchmark figures = evidence.winner.figures();
  const double seconds = figures.timing.seconds;
  std::string text = format_time(seconds);
  if (const std::string rate = format_rate(evidence.work, seconds); !rate.empty()) text += ", " + rate;
  if (figures.baseline) {
    text += fmt::format(", {:.3f} times the speed of {}", figures.baseline->seconds / seconds,
                        evidence.baseline_name.empty() ? "the default config" : evidence.baseline_name);
  }
  return text + format_method(evidence.winner.method);
}

std::string describe_resources(const Tried& own) {
  const db::Trial& trial = own.trial;
  return fmt::format("{}{} registers a thread, {}, {} shared memory",
                     own.occupancy ? fmt::format("{} threads, ", own.occupancy->threads) : "", trial.registers,
                     trial.spill_bytes > 0 ? format_bytes(trial.spill_bytes) + " spilled" : "no spills",
                     trial.shared_bytes > 0 ? format_bytes(trial.shared_bytes) + " of" : "no");
}

std::string describe_occupancy(const Occupancy& occupancy) {
  return fmt::format("{}: each SM has room for {}", format_percent(occupancy.share),
                     format_count(static_cast<size_t>(occupancy.blocks_per_sm), "block"));
}

std::string describe_limit(const Occupancy& occupancy) {
  if (occupancy.reached < occupancy.share)
    return "the grid, whose blocks fill only " + format_percent(occupancy.reached);
  const std::vector<std::string_view> limiters = occupancy.limiters();
  if (limiters.empty()) return "barriers, or another limit of the driver's";
  std::string text = fmt::format("{}", fmt::join(limiters, " and "));
  if (occupancy.spare_shared_bytes > 0)
    text += fmt::format("; {} of the shared memory only spreads the blocks evenly",
                        format_bytes(occupancy.spare_shared_bytes));
  return text;
}

std::string describe_room(const BlockLimits& limits) {
  return fmt::format("{} by threads, {} by registers, {} by shared memory", limits.by_threads, limits.by_registers,
                     limits.by_shared_memory);
}

std::string describe_waves(const Waves& waves) {
  return fmt::format("{:.2f}: {}, {} at once; idle: {} of the last, {} of all", waves.count(),
                     format_count(static_cast<size_t>(waves.blocks), "block"), waves.at_once,
                     format_percent(waves.idle_in_tail()), format_percent(waves.idle_in_all()));
}

std::string describe_reuse(const Evidence& evidence, const std::optional<Roofline>& roofline) {
  std::vector<std::string> levels;
  if (roofline && roofline->flops > 0 && roofline->bytes > 0)
    levels.push_back("problem " + format_figure(roofline->flops / roofline->bytes));
  for (const Reuse& reuse : evidence.reuse()) {
    levels.push_back(
        fmt::format("{} ({}x{}) {}", reuse.level, reuse.rows, reuse.columns, format_figure(reuse.flops_per_byte)));
  }
  return fmt::format("{}", fmt::join(levels, ", "));
}

std::string describe_peaks(const Roofline& roofline, bool measured_ones) {
  const auto is_wanted = [&](Peak peak) { return peak.per_second > 0 && peak.is_measured == measured_ones; };
  std::vector<std::string> peaks;
  if (is_wanted(roofline.arithmetic))
    peaks.push_back(format_figure(roofline.arithmetic.per_second / 1e12) + " TFLOP/s" +
                    (roofline.arithmetic.flops_per_flop > 1
                         ? fmt::format(" (1/{} of the tensor cores')", roofline.arithmetic.flops_per_flop)
                         : ""));
  if (is_wanted(roofline.memory)) peaks.push_back(format_figure(roofline.memory.per_second / 1e9) + " GB/s");
  return fmt::format("{}", fmt::join(peaks, " and "));
}

std::string describe_bound(const Roofline& roofline, const db::Winner& winner) {
  const std::string share = format_percent(roofline.time().count() / winner.figures().timing.seconds);
  const std::string memory = format_time(roofline.memory_time().count());
  std::string text = roofline.arithmetic.per_second > 0
                         ? fmt::format("{} of the {} bound (arithmetic {}, memory {})", share, roofline.bound(),
                                       format_time(roofline.arithmetic_time().count()), memory)
                         : fmt::format("{} of the memory bound ({}); its arithmetic has no known peak", share, memory);
  if (roofline.time() < launch_latency) text += "; a launch alone takes longer";
  if (separator_time(winner.method).count() > notable_share * winner.figures().timing.seconds)
    text += "; the time includes the kernel between calls";
  if (winner.method.cache == "warm" && roofline.is_memory_bound()) text += "; a warm cache can beat it";
  return text;
}

std::vector<Fact> without_empty(std::vector<Fact> facts) {
  std::erase_if(facts, [](const Fact& fact) { return fact.text.empty(); });
  return facts;
}

}  // namespace

std::vector<Fact> measured_facts(const Evidence& evidence) {
  std::vector<Fact> facts{{"time", describe_time(evidence)}, {"race", describe_race(evidence.winner), true}};
  if (evidence.verified) facts.push_back({"verified", describe_ranges(*evidence.verified)});
  for (const std::string& caveat : evidence.caveats) facts.push_back({"note", caveat});
  if (const Tried* own = evidence.winners_trial()) {
    facts.push_back({"block", describe_resources(*own)});
    if (own->occupancy && own->occupancy->is_from_driver)
      facts.push_back({"occupancy", describe_occupancy(*own->occupancy) + ", by the driver's count"});
  }
  if (const auto roofline = evidence.roofline()) facts.push_back({"ceilings", describe_peaks(*roofline, true), true});
  return without_empty(facts);
}

std::vector<Fact> calculated_facts(const Evidence& evidence) {
  std::vector<Fact> facts;
  if (const Tried* own = evidence.winners_trial(); own != nullptr && own->occupancy) {
    if (!own->occupancy->is_from_driver) facts.push_back({"occupancy", describe_occupancy(*own->occupancy)});
    facts.push_back({"limited by", describe_limit(*own->occupancy)});
    facts.push_back({"blocks/SM", describe_room(own->occupancy->limits), true});
  }
  if (const std::optional<Waves> waves = evidence.waves()) facts.push_back({"waves", describe_waves(*waves)});
  const std::optional<Roofline> roofline = evidence.roofline();
  facts.push_back({"FLOP/byte", describe_reuse(evidence, roofline)});
  if (roofline) {
    const std::string nominal = describe_peaks(*roofline, false);
    facts.push_back({"ceilings", nominal.empty() ? "" : nominal + " nominal; tuning measures the real ones", true});
    facts.push_back({"roofline", describe_bound(*roofline, evidence.winner)});
  } else if (!evidence.templates.empty() && evidence.work.bytes == 0) {
    facts.push_back({"roofline", "none, since the manifest gives no bytes"});
  }
  return without_empty(facts);
}

std::vector<std::string> caveats(const Evidence& evidence) {
  std::vector<std::string> found;
  if (evidence.is_stale()) found.emplace_back("The template has changed since it was timed, so tune again.");
  if (evidence.rejection) {
    found.push_back("It never runs, because it failed verification " + describe_fault(*evidence.rejection) + ".");
  } else if (evidence.verified && !evidence.verified->covers(parse_settings(evidence.winner.key.sizes))) {
    found.emplace_back("It does not run, because it was verified with another source, reference, tolerance or data.");
  }
  if (evidence.trials.empty()) found.emplace_back("This winner was stored without its trials. Tuning stores them.");
  const auto is_of_other_run = [&](const Tried& each) { return each.trial.search != evidence.trials[0].trial.search; };
  if (evidence.source == nullptr && std::ranges::any_of(evidence.trials, is_of_other_run))
    found.emplace_back("These trials come from several runs, which may have timed different versions of the source.");
  if (evidence.left_out > 0) {
    found.push_back(fmt::format("Left out: {} timed with another compiler, timing method or version of the template.",
                                format_count(static_cast<size_t>(evidence.left_out), "config")));
  }
  return found;
}

}  // namespace autotune
