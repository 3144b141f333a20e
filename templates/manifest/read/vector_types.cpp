#include "manifest/read/vector_types.hpp"

#include <map>

#include "support/text.hpp"

namespace autotune::manifest {

std::optional<VectorType> find_vector_type(std::string_view name) {
  using enum ElementType;
  static const std::map<std::string, VectorType> types = [] {
    std::map<std::string, VectorType> all{{"dim3", {U32, 3}},
                                          {"half2", {F16, 2}},
                                          {"__half2", {F16, 2}},
                                          {"nv_bfloat162", {BF16, 2}},
                                          {"__nv_bfloat162", {BF16, 2}}};
    const std::map<std::string, ElementType> stems{
        {"char", I8},  {"uchar", U8},  {"short", I16},    {"ushort", U16},    {"int", I32},   {"uint", U32},
        {"long", I64}, {"ulong", U64}, {"longlong", I64}, {"ulonglong", U64}, {"float", F32}, {"double", F64}};
    for (const auto& [stem, element] : stems) {
      for (int64_t lanes = 1; lanes <= 4; ++lanes) all[stem + std::to_string(lanes)] = {element, lanes};
    }
    return all;
  }();
  const auto found = types.find(lower_case(name));
  return found != types.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace autotune::manifest
