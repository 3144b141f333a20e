#include "proof/agenda.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "proof/families.hpp"
#include "proof/series.hpp"
#include "support/text.hpp"

namespace autotune::proof {

Agenda::Agenda(const Session& session) : session_(session), options_(session.options) {
  if (options_.series) {
    if (!session.has(topic_of(*options_.series).way)) refuse_input("that series needs --pack or cuBLAS");
    listed_.push_back({*options_.series, options_.narrowing});
  } else if (options_.families) {
    list_families(*options_.families);
    if (listed_.empty()) refuse_input(fmt::format("no family's name holds '{}'", *options_.families));
  } else {
    for (const std::string& kind : options_.kinds.empty() ? std::vector<std::string>{""} : options_.kinds) {
      if (const auto first = find_series(kind, options_.ways, 0)) turns_.emplace_back(kind, *first);
    }
    if (turns_.empty())
      refuse_input("none of these kinds has one of these ways; `pack` needs --pack, and `cublas` needs cuBLAS");
  }
}

std::optional<Assignment> Agenda::next() {
  if (session_.is_out_of_time()) return std::nullopt;
  if (!listed_.empty()) {
    Assignment first = std::move(listed_.front());
    listed_.pop_front();
    return first;
  }
  if (turns_.empty() || planned_calls_ >= options_.calls) return std::nullopt;
  planned_calls_ += options_.series_calls;
  auto& [kind, series] = turns_[started_++ % turns_.size()];
  return Assignment{std::exchange(series, find_series(kind, options_.ways, series + 1).value()), options_.narrowing};
}

void Agenda::list_families(std::string_view part_of_name) {
  int64_t series = -1;
  for (const Family& family : families) {
    const std::vector<std::string> kinds = split(family.kinds, ",");
    for (size_t i = 0; i < family.configs; ++i) {
      // Families that are left out take their numbers too, so that a part of a run repeats the same calls.
      series = find_series(kinds[i % kinds.size()], {"config"}, series + 1).value();
      if (part_of_name == "all" || family.name.find(part_of_name) != std::string_view::npos)
        listed_.push_back({series, {std::string(family.template_name), std::string(family.settings)}, family.name});
    }
  }
}

std::optional<int64_t> Agenda::find_series(std::string_view kind, const std::vector<std::string>& ways,
                                           int64_t first) const {
  for (int64_t series = first; series < first + topic_count(); ++series) {
    const Topic topic = topic_of(series);
    const bool is_listed = ways.empty() || std::ranges::count(ways, way_names.at(static_cast<size_t>(topic.way))) > 0;
    if (is_listed && session_.has(topic.way) && (kind.empty() || kind == topic.kind->name)) return series;
  }
  return std::nullopt;
}

}  // namespace autotune::proof
