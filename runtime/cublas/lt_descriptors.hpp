// Reads cuBLASLt's descriptors through its own getters, since their layouts are private.
#pragma once

#include <vector>

#include "cublas/real.hpp"

namespace autotune::cublas {

struct MatrixLayout {
  int32_t type = 0;
  int32_t order = ColumnOrder;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t leading = 0;
  int32_t batch = 1;
  int64_t stride = 0;

  bool operator==(const MatrixLayout&) const = default;
};

struct MatmulDescription {
  int32_t compute_type = 0;
  int32_t scale_type = 0;
  int32_t pointer_mode = HostPointers;
  int32_t trans_a = OpN;
  int32_t trans_b = OpN;
  int32_t epilogue = EpilogueNone;
  const void* bias = nullptr;  // bias_type and bias_stride are filled in only if this is set.
  int32_t bias_type = -1;
  int64_t bias_stride = 0;
  const float* scale_a = nullptr;
  const float* scale_b = nullptr;
  /// So that other calls do not pay for them, A's mode is read only if it has scales, and B's only if A's is not
  /// scalar. `is_plain_matmul` checks the modes that were not read.
  int32_t scale_a_mode = ScalarScale;
  int32_t scale_b_mode = ScalarScale;

  bool has_scale_modes() const { return scale_a_mode != ScalarScale; }
};

/// Reads cuBLASLt's descriptors. It asks cuBLASLt which attributes exist, so that it notices those of later versions.
class DescriptorReader {
 public:
  explicit DescriptorReader(Abi abi);

  /// Each fills a new description, and returns false if the descriptor cannot be read.
  bool read_layout(Handle descriptor, MatrixLayout& found) const;
  bool read_matmul(Handle descriptor, MatmulDescription& found) const;

  /// Whether the attributes that those do not read, and that could matter, have their defaults.
  bool is_plain_layout(Handle descriptor) const { return has_defaults(descriptor, lt_.layout_get, layout_defaults_); }
  bool is_plain_matmul(Handle descriptor, const MatmulDescription& read) const {
    return has_defaults(descriptor, lt_.matmul_get, matmul_defaults_) &&
           (read.has_scale_modes() || has_defaults(descriptor, lt_.matmul_get, scale_mode_defaults_));
  }

 private:
  struct Default {
    int attribute;
    size_t bytes;
    uint64_t value;
  };

  static std::vector<Default> defaults_of(Handle fresh, RealLt::Getter get, std::initializer_list<int> left_out);
  static bool has_defaults(Handle descriptor, RealLt::Getter get, const std::vector<Default>& defaults);

  const RealLt& lt_;
  bool has_defaults_ = false;
  std::vector<Default> layout_defaults_;
  std::vector<Default> matmul_defaults_;
  std::vector<Default> scale_mode_defaults_;  // Empty before cuBLAS 12.8.
};

}  // namespace autotune::cublas
