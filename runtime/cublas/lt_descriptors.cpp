#include "cublas/lt_descriptors.hpp"

#include <algorithm>

namespace autotune::cublas {
namespace {

/// cuBLAS 13.0's highest is 38.
constexpr int most_attributes = 128;

template <class T>
bool read_attribute(RealLt::Getter get, Handle descriptor, int attribute, T& value) {
  size_t written = 0;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some attributes are pointers
  return get(descriptor, attribute, &value, sizeof value, &written) == Success;
}

}  // namespace

DescriptorReader::DescriptorReader(Abi abi) : lt_(for_abi<RealLt>(abi)) {
  Handle fresh = nullptr;
  if (lt_.layout_create(&fresh, R32F, 1, 1, 1) != Success) return;
  layout_defaults_ =
      defaults_of(fresh, lt_.layout_get,
                  {LayoutType, LayoutOrder, LayoutRows, LayoutColumns, LayoutLeading, BatchCount, BatchStride});
  lt_.layout_destroy(fresh);

  if (lt_.matmul_create(&fresh, Compute32F, R32F) != Success) return;
  // The Aux attributes and AlphaBatchStride matter only with epilogues and pointer modes that are forwarded anyway.
  matmul_defaults_ =
      defaults_of(fresh, lt_.matmul_get,
                  {MatmulComputeType, MatmulScaleType, MatmulPointerMode, TransA, TransB, Epilogue, BiasPointer,
                   BiasType, BiasBatchStride, ScaleAPointer, ScaleBPointer, AuxPointer, AuxLeading, AuxBatchStride,
                   AuxType, AuxScalePointer, AuxAmaxPointer, AlphaBatchStride});
  lt_.matmul_destroy(fresh);
  const auto is_scale_mode = [](const Default& each) {
    return each.attribute == ScaleAMode || each.attribute == ScaleBMode;
  };
  std::ranges::copy_if(matmul_defaults_, std::back_inserter(scale_mode_defaults_), is_scale_mode);
  std::erase_if(matmul_defaults_, is_scale_mode);
  has_defaults_ = true;
}

auto DescriptorReader::defaults_of(Handle fresh, RealLt::Getter get, std::initializer_list<int> left_out)
    -> std::vector<Default> {
  std::vector<Default> defaults;
  for (int attribute = 0; attribute < most_attributes; ++attribute) {
    Default found{attribute, 0, 0};
    if (std::ranges::count(left_out, attribute) > 0 || get(fresh, attribute, nullptr, 0, &found.bytes) != Success)
      continue;
    // With a larger attribute, reading fails here and in `has_defaults`, so every call is forwarded.
    found.bytes = std::min(found.bytes, sizeof found.value);
    size_t written = 0;
    get(fresh, attribute, &found.value, found.bytes, &written);
    defaults.push_back(found);
  }
  return defaults;
}

bool DescriptorReader::has_defaults(Handle descriptor, RealLt::Getter get, const std::vector<Default>& defaults) {
  return std::ranges::all_of(defaults, [&](const Default& usual) {
    uint64_t value = 0;
    size_t written = 0;
    return get(descriptor, usual.attribute, &value, usual.bytes, &written) == Success && value == usual.value;
  });
}

bool DescriptorReader::read_layout(Handle descriptor, MatrixLayout& found) const {
  const auto read = [&](int attribute, auto& value) {
    return read_attribute(lt_.layout_get, descriptor, attribute, value);
  };
  return has_defaults_ && descriptor != nullptr && read(LayoutType, found.type) && read(LayoutOrder, found.order) &&
         read(LayoutRows, found.rows) && read(LayoutColumns, found.columns) && read(LayoutLeading, found.leading) &&
         read(BatchCount, found.batch) && (found.batch == 1 || read(BatchStride, found.stride));
}

bool DescriptorReader::read_matmul(Handle descriptor, MatmulDescription& found) const {
  const auto read = [&](int attribute, auto& value) {
    return read_attribute(lt_.matmul_get, descriptor, attribute, value);
  };
  return has_defaults_ && descriptor != nullptr && read(MatmulComputeType, found.compute_type) &&
         read(MatmulScaleType, found.scale_type) && read(MatmulPointerMode, found.pointer_mode) &&
         read(TransA, found.trans_a) && read(TransB, found.trans_b) && read(Epilogue, found.epilogue) &&
         read(ScaleAPointer, found.scale_a) && read(ScaleBPointer, found.scale_b) && read(BiasPointer, found.bias) &&
         (found.bias == nullptr || (read(BiasType, found.bias_type) && read(BiasBatchStride, found.bias_stride))) &&
         (found.scale_a == nullptr || scale_mode_defaults_.empty() || read(ScaleAMode, found.scale_a_mode)) &&
         (!found.has_scale_modes() || read(ScaleBMode, found.scale_b_mode));
}

}  // namespace autotune::cublas
