#include "capture/replay/texture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/element.hpp"
#include "support/failure.hpp"

namespace autotune::capture {
namespace {

struct TexelFormat {
  CUarray_format format;
  ElementType type;
  std::string_view vector_name;
};

constexpr std::array<TexelFormat, 8> texel_formats{{{CU_AD_FORMAT_UNSIGNED_INT8, ElementType::U8, "uchar"},
                                                    {CU_AD_FORMAT_UNSIGNED_INT16, ElementType::U16, "ushort"},
                                                    {CU_AD_FORMAT_UNSIGNED_INT32, ElementType::U32, "uint"},
                                                    {CU_AD_FORMAT_SIGNED_INT8, ElementType::I8, "char"},
                                                    {CU_AD_FORMAT_SIGNED_INT16, ElementType::I16, "short"},
                                                    {CU_AD_FORMAT_SIGNED_INT32, ElementType::I32, "int"},
                                                    {CU_AD_FORMAT_HALF, ElementType::F16, "half"},
                                                    {CU_AD_FORMAT_FLOAT, ElementType::F32, "float"}}};

[[noreturn]] void refuse_texture(const std::string& name, std::string_view kind) {
  refuse_input(fmt::format("'{}' is a texture {}, which a manifest cannot describe", name, kind));
}

/// The texels of any kind of texture, as up to three extents.
struct TexelLayout {
  CUarray_format format{};
  uint64_t channels = 0;
  std::vector<uint64_t> extents;  // Empty for linear memory.
  uint64_t address = 0;           // 0 for an array.
  uint64_t row_bytes = 0;         // For linear memory, all of it.
};

TexelLayout texel_layout_of(const TextureShape& shape, const std::string& name) {
  if (shape.resource.resType == CU_RESOURCE_TYPE_LINEAR) {
    const auto& linear = shape.resource.res.linear;
    return {linear.format, linear.numChannels, {}, linear.devPtr, linear.sizeInBytes};
  }
  if (shape.resource.resType == CU_RESOURCE_TYPE_PITCH2D) {
    const auto& rows = shape.resource.res.pitch2D;
    return {rows.format, rows.numChannels, {rows.width, rows.height}, rows.devPtr, rows.pitchInBytes};
  }
  if (shape.resource.resType != CU_RESOURCE_TYPE_ARRAY) refuse_texture(name, "with mipmaps");
  if ((shape.array.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0)
    refuse_texture(name, "with layers or faces");
  TexelLayout layout{
      shape.array.Format, shape.array.NumChannels, {shape.array.Width, shape.array.Height, shape.array.Depth}};
  std::erase(layout.extents, 0);
  return layout;
}

std::string sampling_keys(const CUDA_TEXTURE_DESC& sampling, size_t axes, const std::string& name) {
  const bool is_normalized = (sampling.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0;
  // Without normalized coordinates, the GPU clamps where it is asked to wrap or mirror.
  const auto mode_of = [&](size_t axis) {
    const CUaddress_mode mode = sampling.addressMode[axis];
    return is_normalized || mode == CU_TR_ADDRESS_MODE_BORDER ? mode : CU_TR_ADDRESS_MODE_CLAMP;
  };
  for (size_t axis = 1; axis < axes; ++axis) {
    if (mode_of(axis) != mode_of(0)) refuse_texture(name, "whose axes differ in their address modes");
  }
  if (mode_of(0) == CU_TR_ADDRESS_MODE_BORDER && std::ranges::count(sampling.borderColor, 0.0F) < 4)
    refuse_texture(name, "with a border colour");
  constexpr std::array modes{"wrap", "clamp", "mirror", "border"};  // In the order of CUaddress_mode.
  return fmt::format(R"(filter = "{}", address = "{}", normalized_coordinates = {})",
                     sampling.filterMode == CU_TR_FILTER_MODE_LINEAR ? "linear" : "point", modes.at(mode_of(0)),
                     is_normalized);
}

}  // namespace

SavedTexture save_texture(PausedProgram& program, uint64_t handle, const std::string& name,
                          const std::function<void(uint64_t)>& reserve) {
  const TextureShape shape = program.describe_texture(handle);
  const auto [format, channels, extents, address, row_bytes] = texel_layout_of(shape, name);
  if ((shape.sampling.flags & CU_TRSF_SRGB) != 0) refuse_texture(name, "in sRGB");
  const auto* texel = std::ranges::find(texel_formats, format, &TexelFormat::format);
  if (texel == texel_formats.end()) refuse_texture(name, "in a packed or compressed format");
  if (texel->type == ElementType::F16 && channels > 2) refuse_texture(name, "with four f16 channels");
  const uint64_t texel_bytes = channels * static_cast<uint64_t>(size_of(texel->type));

  SavedTexture saved{fmt::format(
      R"(type = "{}", access = "texture", )",
      channels > 1 ? fmt::format("{}{}", texel->vector_name, channels) : std::string(name_of(texel->type)))};
  saved.keys += extents.empty() ? fmt::format("count = {}", row_bytes / texel_bytes)
                                : fmt::format("extents = [{}], {}", fmt::join(extents, ", "),
                                              sampling_keys(shape.sampling, extents.size(), name));
  if (is_integer(texel->type) && size_of(texel->type) < 4 && (shape.sampling.flags & CU_TRSF_READ_AS_INTEGER) == 0)
    saved.keys += ", normalized_values = true";
  if (address == 0) {
    reserve(std::accumulate(extents.begin(), extents.end(), texel_bytes, std::multiplies()));
    saved.texels = program.read_array(handle, texel_bytes);
    return saved;
  }
  const uint64_t row_texels = row_bytes / texel_bytes;
  const uint64_t bytes = (extents.empty() ? 1 : extents[1]) * row_texels * texel_bytes;
  // The last row's padding may lie outside the allocation.
  const uint64_t padding = extents.empty() ? 0 : (row_texels - extents[0]) * texel_bytes;
  if (!extents.empty()) saved.keys += fmt::format(", pitch = {}", row_texels);
  reserve(bytes);
  saved.texels.resize(bytes);
  program.read(address, std::span(saved.texels).first(bytes - padding));
  return saved;
}

}  // namespace autotune::capture
