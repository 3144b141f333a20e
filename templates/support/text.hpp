#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace autotune {

/// Splits at any of the separators and drops empty pieces.
std::vector<std::string> split(std::string_view text, std::string_view separators);

std::string lower_case(std::string_view text);

/// A string literal for generated source. An apostrophe replaces each character that would need escaping.
std::string c_string(std::string text);

/// The form that exec and posix_spawn take. It points into `words`.
std::vector<char*> null_terminated(std::vector<std::string>& words);

/// The whole text as a decimal integer, if it is one that fits.
std::optional<int64_t> parse_integer(std::string_view text);

/// How many letters must be added, removed, replaced or exchanged with their neighbour.
size_t edit_distance(std::string_view from, std::string_view to);

/// "unknown KIND 'name'; did you mean 'x'?", or the list of choices if none is close.
std::string unknown_name(std::string_view kind, std::string_view name, std::span<const std::string> choices);

/// The index of `name`, in any letter case. Throws with a suggestion if it is not there.
size_t index_of_name(std::string_view kind, std::string_view name, std::span<const std::string_view> names);

/// 128 bits as hexadecimal digits. Stored in databases, so it must never change.
std::string hash_text(std::string_view text);

}  // namespace autotune
