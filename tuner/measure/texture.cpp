#include "measure/texture.hpp"

#include <fmt/core.h>

namespace autotune {
namespace {

CUarray_format texel_format_of(ElementType type) {
  if (!is_integer(type)) return type == ElementType::F16 ? CU_AD_FORMAT_HALF : CU_AD_FORMAT_FLOAT;
  if (size_of(type) == 1) return is_unsigned(type) ? CU_AD_FORMAT_UNSIGNED_INT8 : CU_AD_FORMAT_SIGNED_INT8;
  if (size_of(type) == 2) return is_unsigned(type) ? CU_AD_FORMAT_UNSIGNED_INT16 : CU_AD_FORMAT_SIGNED_INT16;
  return is_unsigned(type) ? CU_AD_FORMAT_UNSIGNED_INT32 : CU_AD_FORMAT_SIGNED_INT32;
}

CUDA_TEXTURE_DESC sampling_of(const Buffer& buffer) {
  const TextureView& view = buffer.texture.value();
  CUDA_TEXTURE_DESC sampling{};
  std::ranges::fill(sampling.addressMode, static_cast<CUaddress_mode>(view.address));
  sampling.filterMode = view.filters_linearly ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT;
  if (is_integer(buffer.type) && !view.has_normalized_values) sampling.flags |= CU_TRSF_READ_AS_INTEGER;
  if (view.has_normalized_coordinates) sampling.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  return sampling;
}

void check_texture(CUresult result, const Buffer& buffer) {
  if (result == CUDA_ERROR_INVALID_VALUE) {
    refuse_input(fmt::format("the texture '{}' is empty or too large for this GPU{}", buffer.name,
                             buffer.texture->pitch > 0 ? ", or its pitch is not a multiple of 32 bytes" : ""));
  }
  check(result, "make a texture");
}

}  // namespace

Texture::Texture(const Buffer& buffer, CUdeviceptr address, CUstream stream) {
  const TextureView& view = buffer.texture.value();
  const CUarray_format format = texel_format_of(buffer.type);
  const auto channels = static_cast<unsigned>(view.channels);
  const auto texel_bytes = static_cast<size_t>(view.channels * size_of(buffer.type));
  const auto extent = [&](size_t axis, size_t otherwise) {
    return axis < view.extents.size() ? static_cast<size_t>(view.extents[axis]) : otherwise;
  };
  CUDA_RESOURCE_DESC resource{};
  if (view.extents.empty()) {
    resource.resType = CU_RESOURCE_TYPE_LINEAR;
    resource.res.linear = {address, format, channels, static_cast<size_t>(buffer.bytes())};
  } else if (view.pitch > 0) {
    resource.resType = CU_RESOURCE_TYPE_PITCH2D;
    resource.res.pitch2D = {address,      format,       channels,
                            extent(0, 1), extent(1, 1), static_cast<size_t>(view.pitch) * texel_bytes};
  } else {
    const CUDA_ARRAY3D_DESCRIPTOR shape{extent(0, 0), extent(1, 0), extent(2, 0), format, channels, 0};
    check_texture(driver().cuArray3DCreate(array_.out(), &shape), buffer);
    CUDA_MEMCPY3D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = address;
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.dstArray = array_.get();
    copy.WidthInBytes = copy.srcPitch = extent(0, 1) * texel_bytes;
    copy.Height = copy.srcHeight = extent(1, 1);
    copy.Depth = extent(2, 1);
    check(driver().cuMemcpy3DAsync(&copy, stream), "fill a texture");
    resource.resType = CU_RESOURCE_TYPE_ARRAY;
    resource.res.array.hArray = array_.get();
  }
  const CUDA_TEXTURE_DESC sampling = sampling_of(buffer);
  check_texture(driver().cuTexObjectCreate(object_.out(), &resource, &sampling, nullptr), buffer);
}

}  // namespace autotune
