// Results as text for people.
#pragma once

#include <string>
#include <vector>

#include "gemm/gemm.hpp"
#include "records.hpp"

namespace autotune {

std::string format_time(double seconds);
std::string format_tflops(double flops, double seconds);
std::string format_bytes(int64_t bytes);

/// "2048x2048x2048 nn", then whatever else is not usual.
std::string format_shape(const gemm::Gemm& problem);

/// "bf16", "f32 split", "f16->f32".
std::string format_type(const gemm::Gemm& problem);

/// The type, then the shape. No two problems have the same.
std::string format_problem(const gemm::Gemm& problem);

/// Columns as wide as their widest cell. The first row is the header.
using Table = std::vector<std::vector<std::string>>;
std::string format_table(const Table& table);

/// For warnings and progress, on stderr.
void note(const std::string& message);

}  // namespace autotune
