#include "workload/tunable_op.hpp"

#include <algorithm>
#include <regex>

#include "gemm/problem/gemm.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

struct TunableTypes {
  std::string_view name;  // As in an operator's name, in lower case.
  const char* input;
  const char* output;
  const char* math;
  int64_t input_bytes;
  int64_t output_bytes;
};

constexpr std::array<TunableTypes, 9> tunable_types{{{"float", "f32", "f32", "", 4, 4},
                                                     {"tf32", "f32", "f32", "tf32", 4, 4},
                                                     {"double", "f64", "f64", "", 8, 8},
                                                     {"c10::complex<float>", "c64", "c64", "", 8, 8},
                                                     {"c10::complex<double>", "c128", "c128", "", 16, 16},
                                                     {"half", "f16", "f16", "", 2, 2},
                                                     {"bfloat16", "bf16", "bf16", "", 2, 2},
                                                     {"float8_e4m3fn_float8_e4m3fn_bfloat16", "e4m3", "bf16", "", 1, 2},
                                                     {"float8_e4m3fn_float8_e4m3fn_float", "e4m3", "f32", "", 1, 4}}};

bool is_tunable_op_row(const Cells& cells) {
  const std::string first = lower_case(cells[0]);
  return cells.size() >= 2 && (first == "validator" || first.find("tunableop_") != std::string::npos);
}

/// Empty if the file lacks leading dimensions, as those of early versions do.
std::string alignment_of_lines(const std::string& leading, int64_t bytes) {
  if (leading.empty()) return "";
  return std::to_string(gemm::alignment_of(std::stoull(leading) * static_cast<uint64_t>(bytes)));
}

Cells convert_tunable_op_row(const Cells& cells, std::set<std::string>& skipped) {
  static const std::regex operator_form("(gemm|gemmandbias|gemmstridedbatched|scaledgemm)tunableop_(.+)_[ntc][ntc]");
  static const std::regex call_form(R"(([ntc])([ntc])_(\d+)_(\d+)_(\d+)(?:_b_(\d+))?)"
                                    R"((?:_ld_(\d{1,18})_(\d{1,18})_(\d{1,18}))?(?:_rw_([01]))?(?:_bias_(\w+))?)");
  constexpr size_t longest_cell = 200;  // std::regex recurses for each letter.
  const std::string name = lower_case(cells[0]);
  const std::string parameters = cells.size() > 1 ? lower_case(cells[1]) : "";
  if (name == "validator") return {};
  std::smatch its_operator;
  std::smatch call;
  if (std::max(name.size(), parameters.size()) > longest_cell || !std::regex_match(name, its_operator, operator_form) ||
      !std::regex_match(parameters, call, call_form)) {
    refuse_input(
        "it is not a row of PyTorch's TunableOp, such as GemmTunableOp_Half_TN,tn_768_32_1024_ld_1024_1024_768");
  }
  if (call[3] == "0" || call[4] == "0" || call[5] == "0" || call[6] == "0") return {};
  const auto* types = std::ranges::find(tunable_types, its_operator.str(2), &TunableTypes::name);
  if (types == tunable_types.end()) {
    skipped.insert(cells[0]);
    return {};
  }
  const bool has_bias = its_operator[1] == "gemmandbias" || (call[11].matched && call[11] != "none");
  // The calls are column-major, so M and N are exchanged, and so are A and B.
  return {call[4],
          call[3],
          call[5],
          call[6].matched ? call.str(6) : "1",
          call.str(2) + call.str(1),
          types->input,
          types->output,
          types->math,
          has_bias ? "bias" : "none",
          call[10] == "1" ? "row" : "none",
          alignment_of_lines(call[8], types->input_bytes),
          alignment_of_lines(call[7], types->input_bytes),
          alignment_of_lines(call[9], types->output_bytes)};
}

}  // namespace

HeaderlessFormat tunable_op_format(std::set<std::string>& skipped) {
  return {{"m", "n", "k", "batch", "layout", "dtype", "out_dtype", "math", "epilogue", "scaling", "align_a", "align_b",
           "align_c"},
          is_tunable_op_row,
          [&skipped](const Cells& cells) { return convert_tunable_op_row(cells, skipped); }};
}

}  // namespace autotune
