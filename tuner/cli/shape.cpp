#include "cli/shape.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string.hpp>
#include <charconv>
#include <map>

#include "core/failure.hpp"
#include "core/text.hpp"

namespace autotune {

void refuse_shape(std::string_view text, std::string_view cause) {
  throw Failure(Cause::BadInput,
                fmt::format("bad shape '{}': {}. Write MxNxK with positive whole numbers, as in 2048x2048x2048, or one "
                            "number for a cube",
                            text, cause));
}

gemm::Shape parse_shape(std::string_view text) {
  std::vector<std::string> pieces;
  boost::split(pieces, boost::replace_all_copy(std::string(text), "×", "x"), boost::is_any_of("xX,*"));
  if (pieces.size() != 1 && pieces.size() != 3) refuse_shape(text, fmt::format("it has {} sizes", pieces.size()));

  std::vector<int64_t> sizes;
  for (std::string& piece : pieces) {
    boost::trim(piece);
    const std::optional<int64_t> size = parse_integer(piece);
    if (piece.empty()) refuse_shape(text, "a size is missing");
    if (!size)
      refuse_shape(text, piece + (boost::all(piece, boost::is_digit()) ? " is too large" : " is not a whole number"));
    if (*size <= 0) refuse_shape(text, piece + " is not positive");
    // As in 1,024,512, which may be one number.
    if (piece[0] == '0') refuse_shape(text, piece + " starts with a zero");
    sizes.push_back(*size);
  }
  sizes.resize(3, sizes[0]);
  return {.m = sizes[0], .n = sizes[1], .k = sizes[2]};
}

Seconds parse_duration(std::string_view text) {
  static const std::map<std::string, double> units{{"", 1},   {"ms", 1e-3}, {"s", 1},
                                                   {"m", 60}, {"min", 60},  {"h", 3600}};
  double number = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  const auto unit = units.find(lower_case(boost::trim_copy(std::string(parsed.ptr, end))));
  if (parsed.ec != std::errc() || unit == units.end() || !(number > 0 && number < 1e9)) {
    throw Failure(Cause::BadInput, fmt::format("bad duration '{}'. Write it as in 500ms, 30s, 5m or 2h", text));
  }
  return Seconds(number * unit->second);
}

}  // namespace autotune
