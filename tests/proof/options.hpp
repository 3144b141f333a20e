#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace autotune::proof {

/// A fault that is put into every call, to show that the checks notice it.
enum class Spoil : uint8_t { Nothing, Result, GuardBand, Input, Term, Launch };

struct Options {
  uint64_t seed = 1;
  int64_t calls = 1'000'000;
  std::optional<int64_t> series;
  int64_t series_calls = 1024;
  std::optional<int64_t> seconds;
  int64_t most_terms = int64_t{1} << 30;
  int64_t threads = 0;             // 0 means one and a half for each core.
  std::vector<std::string> kinds;  // Empty means all.
  std::vector<std::string> ways;
  std::string template_name;
  std::string settings;
  std::string pack;
  bool is_for_sanitizer = false;
  Spoil spoil = Spoil::Nothing;

  /// The options that a series' calls depend on, as they were given.
  std::string to_repeat;
};

std::string usage();

/// Throws a BadInput failure.
Options read_options(std::span<char*> words);

}  // namespace autotune::proof
