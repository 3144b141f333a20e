#include "manifest/stored_pointers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "manifest/plan.hpp"

namespace autotune::manifest {
namespace {

/// A `PointerRun` at one shape.
struct EvaluatedRun {
  Place place;
  std::string holder;
  int64_t holder_bytes = 0;
  std::string target;
  int64_t target_bytes = 0;
  StoredPointer first;
  int64_t repeat = 0;
  int64_t stride = 0;
  int64_t step = 0;
  std::filesystem::path file;

  StoredPointer checked(int64_t at, int64_t offset) const {
    if (at < 0 || at > holder_bytes - 8 || at % 8 != 0) {
      place.refuse(fmt::format("'{}' has {} bytes, and no pointer can be at byte {}; each takes 8, at a multiple of 8",
                               holder, holder_bytes, at));
    }
    if (offset < 0 || offset > target_bytes)
      place.refuse(fmt::format("a pointer in '{}' has the offset {}, but '{}' has {} bytes", holder, offset, target,
                               target_bytes));
    return {at, first.slot, offset};
  }

  StoredPointer nth(int64_t index) const {
    const auto advanced = [&](int64_t start, int64_t each) {
      int64_t sum = 0;
      return __builtin_mul_overflow(index, each, &sum) || __builtin_add_overflow(start, sum, &sum) ? INT64_MAX : sum;
    };
    return checked(advanced(first.at, stride), advanced(first.offset, step));
  }

  void append_to(std::vector<StoredPointer>& all) const {
    std::ifstream pairs(file, std::ios::binary);
    for (int64_t i = 0; i < repeat; ++i) {
      std::array<int64_t, 2> pair{};
      if (!file.empty() && !pairs.read(reinterpret_cast<char*>(pair.data()), sizeof pair))
        place.refuse(file.string() + " cannot be read");
      all.push_back(file.empty() ? nth(i) : checked(pair[0], pair[1]));
    }
  }
};

EvaluatedRun evaluate_run(const Manifest& manifest, const ArgumentSpec& holder, const PointerRun& run, Scope& scope) {
  const auto value_or = [&](const std::optional<Formula>& formula, int64_t otherwise) {
    return formula ? scope.integer(*formula) : otherwise;
  };
  const ArgumentSpec& target = manifest.arguments[run.target];
  EvaluatedRun made{.place = run.place,
                    .holder = holder.name,
                    .holder_bytes = count_of(holder, scope) * size_of(holder.type),
                    .target = target.name,
                    .target_bytes = count_of(target, scope) * size_of(target.type),
                    .first = {value_or(run.at, 0), target.slot, value_or(run.offset, 0)},
                    .repeat = value_or(run.repeat, 1),
                    .stride = value_or(run.stride, 8),
                    .step = value_or(run.step, 0)};
  if (run.file) {
    const std::string name = scope.text(*run.file);
    made.file = absolute(std::filesystem::path(manifest.bundle.path).parent_path() / name);
    std::error_code error;
    const auto bytes = static_cast<int64_t>(file_size(made.file, error));
    if (error || bytes % 16 != 0)
      run.place.refuse(fmt::format("{}: {}", name, error ? error.message() : "it must hold pairs of i64"));
    made.repeat = bytes / 16;
    return made;
  }
  if (made.repeat < 0) scope.refuse(*run.repeat, "repeat must not be negative");
  if (made.stride < 8 || made.stride % 8 != 0) scope.refuse(*run.stride, "stride must be a positive multiple of 8");
  if (made.repeat > 0) static_cast<void>(std::array{made.nth(0), made.nth(made.repeat - 1)});
  return made;
}

}  // namespace

std::function<std::vector<StoredPointer>()> stored_pointers_of(const Manifest& manifest, const ArgumentSpec& argument,
                                                               Scope& scope) {
  if (argument.contents.pointers.empty()) return nullptr;
  std::vector<EvaluatedRun> runs;
  runs.reserve(argument.contents.pointers.size());
  for (const PointerRun& run : argument.contents.pointers) runs.push_back(evaluate_run(manifest, argument, run, scope));
  return [runs = std::move(runs), place = argument.place] {
    std::vector<StoredPointer> all;
    for (const EvaluatedRun& run : runs) run.append_to(all);
    std::ranges::sort(all, {}, &StoredPointer::at);
    if (const auto twice = std::ranges::adjacent_find(all, {}, &StoredPointer::at); twice != all.end())
      place.refuse(fmt::format("'{}' has two pointers at byte {}", runs[0].holder, twice->at));
    return all;
  };
}

}  // namespace autotune::manifest
