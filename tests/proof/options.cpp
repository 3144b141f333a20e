#include "proof/options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "proof/variant.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune::proof {
namespace {

constexpr std::array<std::string_view, 6> spoil_names{"nothing", "result", "guard-band", "input", "term", "launch"};

std::vector<std::string_view> kind_names() {
  std::vector<std::string_view> names;
  for (const Kind& kind : kinds()) names.push_back(kind.name);
  return names;
}

int64_t read_number(const std::string& flag, const std::string& text, int64_t least) {
  const int64_t number = parse_integer(text).value_or(-1);
  if (number < least) refuse_input(fmt::format("{} is '{}'; it must be a whole number from {}", flag, text, least));
  return number;
}

size_t index_of(const std::string& flag, const std::string& name, std::span<const std::string_view> known) {
  const auto found = std::ranges::find(known, name);
  if (found == known.end()) refuse_input(fmt::format("{} has '{}'; it takes {}", flag, name, fmt::join(known, ", ")));
  return static_cast<size_t>(found - known.begin());
}

std::vector<std::string> read_names(const std::string& flag, const std::string& text,
                                    std::span<const std::string_view> known) {
  std::vector<std::string> names = split(text, ",");
  for (const std::string& name : names) index_of(flag, name, known);
  return names;
}

/// Returns false if the flag is not one that only chooses which series run, or narrows them.
bool read_extent(Options& options, const std::string& flag, const std::string& value) {
  if (flag == "--calls") return options.calls = read_number(flag, value, 1), true;
  if (flag == "--series") return options.series = read_number(flag, value, 0), true;
  if (flag == "--seconds") return options.seconds = read_number(flag, value, 1), true;
  if (flag == "--threads") return options.threads = read_number(flag, value, 1), true;
  if (flag == "--kinds") return options.kinds = read_names(flag, value, kind_names()), true;
  if (flag == "--ways") return options.ways = read_names(flag, value, way_names), true;
  if (flag == "--families") return options.families = value, true;
  if (flag == "--template") return options.narrowing.template_name = value, true;
  if (flag == "--set") return options.narrowing.settings = value, true;
  if (flag == "--seed") return options.seed = static_cast<uint64_t>(read_number(flag, value, 0)), true;
  return false;
}

void read_detail(Options& options, const std::string& flag, const std::string& value) {
  if (flag == "--series-calls") {
    options.series_calls = read_number(flag, value, 1);
  } else if (flag == "--terms") {
    options.most_terms = read_number(flag, value, 1 << 20);
  } else if (flag == "--pack") {
    options.pack = value;
  } else if (flag == "--spoil") {
    options.spoil = static_cast<Spoil>(index_of(flag, value, spoil_names));
  } else {
    refuse_input(fmt::format("{} is no option; see --help", flag));
  }
  options.to_repeat += fmt::format(" {} '{}'", flag, value);
}

}  // namespace

std::string usage() {
  return fmt::format(
      R"(Makes seeded random calls, and checks each against a reference, within the bound of docs/accuracy.md.
The calls of a series share their types, layout, epilogue, way in and kernels. Their shapes and data differ.

  --seed N          default 1
  --calls N         stop starting series after this many calls; default 1000000
  --seconds N       stop after this long, however many calls are checked by then
  --kinds A,B       only these, in turn: {}
  --ways A,B        only these: {}
  --series N        only this series, as a failure names it
  --series-calls N  the calls of a series; default 1024. Fewer reach more variants, and compile more
  --terms N         the most multiplications in a call; default 2^30. Most series take an eighth
  --pack FILE       for the way `pack`, which is left out without one
  --template NAME   for the way `config`: only this template, or `general`
  --set SETTINGS    for the way `config`: fixed parameters, as in "split_k=2 repack=both"
  --families TEXT   in place of all other series: a few configs of each kernel family whose name holds TEXT, or of `all`
  --threads N       default one and a half for each core
  --for-sanitizer   each buffer ends with its allocation, and scratch is not initialised
  --plain-barriers  for the way `config`: use mbarriers only in ways that racecheck and synccheck can follow
  --spoil WHAT      put a fault into every call, to see that it is noticed: {}
)",
      fmt::join(kind_names(), " "), fmt::join(way_names, " "), fmt::join(spoil_names, " "));
}

Options read_options(std::span<char*> words) {
  Options options;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string flag = words[i];
    if (flag == "--for-sanitizer" || flag == "--plain-barriers") {
      (flag == "--for-sanitizer" ? options.is_for_sanitizer : options.has_plain_barriers) = true;
      options.to_repeat += " " + flag;
      continue;
    }
    if (++i == words.size()) refuse_input(flag + " needs a value; see --help");
    if (!read_extent(options, flag, words[i])) read_detail(options, flag, words[i]);
  }
  return options;
}

}  // namespace autotune::proof
