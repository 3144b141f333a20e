// A small kernel and its manifest, for tests to vary.
#pragma once

#include <boost/algorithm/string/replace.hpp>

#include "manifest/operation.hpp"
#include "select/keys.hpp"
#include "support/matchers.hpp"
#include "support/shell.hpp"

namespace autotune::test {

inline const std::string scale_manifest = R"toml(name = "scale"
source = "scale.cu"
shape = ["n"]
constraints = ["block_x * items <= 1024"]
arguments = [
  { name = "out", type = "f32", count = "n", access = "write" },
  { name = "in", type = "f32", count = "n", access = "read" },
  { name = "factor", type = "f32", sample = 2.5 },
  { name = "n", type = "i32", value = "n" },
]

[parameters]
block_x = [128, 32, 256]
items = [1, 2, 8]

[[launch]]
entry = "scale"
grid = ["ceil_div(n, block_x * items)"]
block = ["block_x"]
)toml";

inline const std::string scale_source = R"cu(__global__ void scale(float* out, const float* in, float factor, int n) {
  for (int item = 0; item < items; ++item) {
    const int i = (blockIdx.x * items + item) * blockDim.x + threadIdx.x;
    if (i < n) out[i] = factor * in[i];
  }
}
)cu";

/// Each pair is a text that must be there, and what takes its place.
using Edits = std::vector<std::pair<std::string, std::string>>;

inline std::string edited(std::string text, const Edits& edits) {
  for (const auto& [before, after] : edits) {
    EXPECT_THAT(text, HasSubstr(before));
    boost::replace_first(text, before, after);
  }
  return text;
}

/// Returns the manifest's path.
inline std::string write_scale(const TemporaryFolder& folder, const Edits& to_manifest = {},
                               const Edits& to_source = {}) {
  write_file(folder / "scale.cu", edited(scale_source, to_source));
  write_file(folder / "scale.toml", edited(scale_manifest, to_manifest));
  return folder / "scale.toml";
}

inline std::unique_ptr<manifest::KernelOperation> load_kernel(const std::string& path) {
  return std::make_unique<manifest::KernelOperation>(manifest::Files(path));
}

/// Of the default config, unless one is given.
inline Plan plan_for(const manifest::KernelOperation& kernel, const std::vector<int64_t>& sizes,
                     const std::string& config = "", const DeviceFacts& device = typical_device("sm_90")) {
  const Templates templates = kernel.templates(kernel.problem(sizes), device);
  return templates[0]->plan(config.empty() ? templates[0]->defaults().at(0) : parse_settings(config));
}

inline std::string example_kernel(const std::string& name) {
  return AUTOTUNE_SOURCE_DIR "/examples/kernels/" + name + ".toml";
}

}  // namespace autotune::test
