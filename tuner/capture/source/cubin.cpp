#include "capture/source/cubin.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune::capture {
namespace {

std::string_view part_of(std::string_view bytes, size_t offset, size_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw Failure(Cause::Compiler, "a cubin is damaged");
  return bytes.substr(offset, size);
}

template <class Record>
Record elf_record(std::string_view bytes, size_t offset) {
  Record record;
  std::memcpy(&record, part_of(bytes, offset, sizeof record).data(), sizeof record);
  return record;
}

std::string_view elf_string(std::string_view table, size_t offset) {
  return part_of(table, offset, table.find('\0', offset) - offset);
}

std::vector<std::string> ptx_lines_of(std::string_view cubin) {
  return split(section_of(cubin, ".nv_debug_ptx_txt"), {"\0", 1});
}

}  // namespace

std::string_view section_of(std::string_view cubin, std::string_view name) {
  const auto header = elf_record<Elf64_Ehdr>(cubin, 0);
  const auto section = [&](size_t index) {
    return elf_record<Elf64_Shdr>(cubin, header.e_shoff + index * header.e_shentsize);
  };
  const auto contents = [&](const Elf64_Shdr& of) { return part_of(cubin, of.sh_offset, of.sh_size); };
  const std::string_view names = contents(section(header.e_shstrndx));
  for (size_t i = 0; i < header.e_shnum; ++i) {
    if (elf_string(names, section(i).sh_name) == name) return contents(section(i));
  }
  return {};
}

std::vector<std::string> variables_in(std::string_view cubin) {
  const std::string_view symbols = section_of(cubin, ".symtab");
  const std::string_view names = section_of(cubin, ".strtab");
  std::vector<std::string> variables;
  for (size_t at = 0; at < symbols.size(); at += sizeof(Elf64_Sym)) {
    const auto symbol = elf_record<Elf64_Sym>(symbols, at);
    if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) variables.emplace_back(elf_string(names, symbol.st_name));
  }
  return variables;
}

std::vector<std::string> zeroed_statics_in(std::string_view cubin) {
  std::vector<std::string> names;
  for (const std::string& line : ptx_lines_of(cubin)) {
    const size_t name = line.find(" _ZZ");
    if (name < line.size() && line.find(".global ") < name && line.find('=') == std::string::npos)
      names.push_back(split(line.substr(name), " [;").at(0));
  }
  return names;
}

// Relocations would not do: code reads a __constant__ variable by its offset alone.
std::optional<std::set<std::string>> words_reached_from(std::string_view cubin, const std::string& function) {
  std::map<std::string, std::set<std::string>> bodies;
  std::set<std::string>* body = nullptr;
  // A definition starts as in ".visible .func (.param .b32 result) name(".
  for (const std::string& line : ptx_lines_of(cubin)) {
    const std::vector<std::string> words = split(line, " \t,;()[]{}+");
    if (std::ranges::count(words, ".func") + std::ranges::count(words, ".entry") > 0) {
      body = &bodies[words.back()];
    } else if (body != nullptr && !line.starts_with(".global") && !line.starts_with(".const")) {
      body->insert(words.begin(), words.end());
    }
  }
  if (!bodies.contains(function)) return std::nullopt;

  std::set<std::string> reached;
  for (std::vector<std::string> waiting{function}; !waiting.empty();) {
    const std::set<std::string>& words = bodies[waiting.back()];
    waiting.pop_back();
    for (const std::string& word : words) {
      if (reached.insert(word).second && bodies.contains(word)) waiting.push_back(word);
    }
  }
  if (reached.contains(".callprototype") || reached.contains(".calltargets")) return std::nullopt;
  return reached;
}

}  // namespace autotune::capture
