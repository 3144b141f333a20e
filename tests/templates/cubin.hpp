// Reads a cubin, which is an ELF file.
#pragma once

#include <elf.h>

#include <cstring>
#include <string_view>

namespace autotune::test {

template <class T>
T read_at(std::string_view bytes, size_t offset) {
  T value{};
  const std::string_view part = bytes.substr(offset, sizeof value);
  std::memcpy(&value, part.data(), part.size());
  return value;
}

inline std::string_view section_named(std::string_view cubin, std::string_view name) {
  const auto file = read_at<Elf64_Ehdr>(cubin, 0);
  const auto section = [&](size_t index) {
    return read_at<Elf64_Shdr>(cubin, file.e_shoff + index * file.e_shentsize);
  };
  for (size_t i = 0; i < file.e_shnum; ++i) {
    if (name == &cubin.at(section(file.e_shstrndx).sh_offset + section(i).sh_name))
      return cubin.substr(section(i).sh_offset, section(i).sh_size);
  }
  return {};
}

}  // namespace autotune::test
