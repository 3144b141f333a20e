#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace autotune::proof {

/// A fault that is put into every call, to show that the checks notice it.
enum class Spoil : uint8_t { Nothing, Result, GuardBand, Input, Term, Launch };

/// What narrows the random configs of the way `config`. Either may be empty.
struct Narrowing {
  std::string template_name;
  std::string settings;
};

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
  Narrowing narrowing;
  std::optional<std::string> families;  // A part of their names.
  std::string pack;
  bool is_for_sanitizer = false;
  bool has_plain_barriers = false;
  Spoil spoil = Spoil::Nothing;

  /// The options that a series' calls depend on, as they were given, without the narrowing.
  std::string to_repeat;
};

std::string usage();

/// Throws a BadInput failure.
Options read_options(std::span<char*> words);

}  // namespace autotune::proof
