#pragma once

#include <span>
#include <string_view>

namespace autotune {

struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

/// Every .cu and .cuh file below templates/. The build writes its definition.
std::span<const EmbeddedFile> embedded_files();

}  // namespace autotune
