#include "workload/logged_calls.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "api/gemm_call.hpp"
#include "cublas/abi.hpp"
#include "dispatch/recording.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using cublas::Fate;

std::string cuda_type_name(int type) {
  using namespace cublas;
  const std::map<int, std::string> names{{R32F, "f32"},   {R64F, "f64"},     {R16F, "f16"},
                                         {R8I, "i8"},     {C32F, "c64"},     {C64F, "c128"},
                                         {R16BF, "bf16"}, {R8FE4M3, "e4m3"}, {R8FE5M2, "e5m2"}};
  const auto known = names.find(type);
  return known != names.end() ? known->second : fmt::format("CUDA type {}", type);
}

char letter_of(int32_t transposition) {
  return transposition == AUTOTUNE_OP_N || transposition == AUTOTUNE_OP_CONJ ? 'n'
         : transposition == AUTOTUNE_OP_C                                    ? 'c'
                                                                             : 't';
}

/// The math that the drop-in tries first under `--math`, if that is not the call's own.
std::optional<std::string> other_math(const Problem& problem, std::string_view math) {
  const gemm::Gemm gemm = gemm::from_problem(problem);
  if (math == "fma" || gemm.math != gemm::Math::Fma || !gemm::has_math(gemm.input_type())) return std::nullopt;
  return std::string(gemm.needs_wide_templates() ? "split" : math);
}

LoggedProduct product_in(const cublas::CallLog::Row& row) {
  const autotune_gemm_args& args = row.kind.args;
  LoggedProduct product{.fate = row.kind.fate, .forecast = row.forecast};
  product.flops = cublas::is_complex(row.kind.input_type) ? 8 : 2;
  for (const int64_t size : {args.m, args.n, args.k, args.batch}) product.flops *= static_cast<double>(size);
  product.name = fmt::format("{} {}x{}x{} {}{}{}", cuda_type_name(row.kind.input_type), args.m, args.n, args.k,
                             letter_of(args.trans_a), letter_of(args.trans_b),
                             args.batch != 1 ? fmt::format(" batch {}", args.batch) : "");
  if (row.kind.fate >= Fate::OtherTypes) return product;
  try {
    const GemmCall call = read_call(args, Pointers::MayBeNull);
    if (call.is_empty() || call.problem.shape.k == 0) return product;
    product.problem = gemm::to_problem(call.problem);
    product.name = gemm::operation().printed_name(*product.problem).text();
  } catch (const Failure&) {
    // Without a library, the drop-in does not check a call's arguments.
  }
  return product;
}

}  // namespace

CallLogFile::CallLogFile()
    : file_(absolute(std::filesystem::temp_directory_path())), descriptor_(open(path().c_str(), O_RDWR | O_CLOEXEC)) {
  // A sparse file on a full disk would end the program with SIGBUS.
  const auto on_limit_before = std::signal(SIGXFSZ, SIG_IGN);
  const int error = posix_fallocate(descriptor_, 0, sizeof(cublas::CallLog));
  std::signal(SIGXFSZ, on_limit_before);
  if (error != 0) {
    close(descriptor_);
    throw std::system_error(error, std::generic_category(), "cannot write " + path().string());
  }
}

CallLogFile::~CallLogFile() { close(descriptor_); }

bool CallLogFile::is_in_use() const {
  const bool is_locked = flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  flock(descriptor_, LOCK_UN);
  return is_locked;
}

LoggedCalls CallLogFile::read() const {
  const auto log = std::make_unique<cublas::CallLog>();
  if (pread(descriptor_, log.get(), sizeof *log, 0) != sizeof *log) return {};
  std::map<std::pair<std::string, Fate>, LoggedProduct> products;
  for (const auto& row : std::span(log->rows).first(std::min<size_t>(log->rows_taken, log->rows.size()))) {
    if (row.calls == 0) continue;
    const LoggedProduct product = product_in(row);
    products.try_emplace({product.name, product.fate}, product).first->second.calls += row.calls;
  }
  LoggedCalls calls{.unlisted_calls = log->unlisted_calls};
  for (auto& [key, product] : products) calls.products.push_back(std::move(product));
  std::ranges::stable_sort(calls.products, std::greater(), [](const LoggedProduct& product) {
    return std::pair(product.cublas_seconds(), product.flops * static_cast<double>(product.calls));
  });
  return calls;
}

std::string read_drop_in_math(const std::string& text) {
  return std::string(gemm::math_names.at(text.empty() ? 0 : index_of_name("math", text, gemm::math_names)));
}

std::string unmeasured_workload(const LoggedCalls& calls, std::string_view math) {
  std::string header;
  std::string rows;
  // Every row needs the optional columns that any has.
  Settings defaults{{"scaling", "none"}, {"pointer_arrays", 0}};
  std::erase_if(defaults, [&](const Setting& column) {
    return std::ranges::none_of(calls.products, [&](const LoggedProduct& product) {
      return product.problem && find_value(product.problem->variant, column.name) != nullptr;
    });
  });
  for (const LoggedProduct& product : calls.products) {
    if (!product.problem) continue;
    Problem problem = *product.problem;
    const std::optional<std::string> other = other_math(problem, math);
    if (other) set_value(problem.variant, "math", *other);
    if (product.forecast.basis == AUTOTUNE_SPEEDUP_MEASURED && !other) continue;
    for (const auto& [name, value] : defaults) {
      const Value* own = find_value(product.problem->variant, name);
      std::erase_if(problem.variant, [&column = name](const Setting& key) { return key.name == column; });
      problem.variant.push_back({name, own != nullptr ? *own : value});
    }
    const WorkloadLines lines = workload_lines(problem);
    header = lines.header;
    rows += fmt::format("{}{}\n", lines.row, product.calls);
  }
  return rows.empty() ? rows : header + "calls\n" + rows;
}

}  // namespace autotune
