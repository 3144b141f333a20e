#pragma once

#include "manifest/data_hashes.hpp"
#include "manifest/formula.hpp"
#include "manifest/read/files.hpp"

namespace autotune::manifest {

inline constexpr size_t most_sizes = 8;
inline constexpr size_t most_arguments = 64;
inline constexpr int64_t most_buffer_bytes = int64_t{1} << 40;

struct Contents {
  Fill::Kind fill = Fill::Kind::Normal;
  std::vector<Formula> range;  // None, a constant, or its two ends.
  std::optional<Pattern> file;
  std::optional<Pattern> expected;
  double relative = 0;
  std::optional<double> absolute;
  bool is_restored = false;
};

struct MapLayout {
  size_t buffer = 0;  // Among the arguments.
  std::vector<Formula> extents;
  std::vector<Formula> strides;  // Empty if the tensor is contiguous.
  std::vector<Formula> box;
  std::optional<Formula> swizzle;
};

struct ArgumentSpec {
  enum class Kind : uint8_t { Buffer, Symbol, Given, Scratch, Computed, Map };

  std::string name;
  Place place;
  Kind kind = Kind::Buffer;
  ElementType type = ElementType::F32;
  Buffer::Access access = Buffer::Access::Read;
  std::optional<Formula> count;
  std::optional<Formula> value;  // For a Given scalar, its sample value.
  size_t slot = 0;               // Its place among the caller's arguments.
  int64_t alignment = 1;
  bool is_cleared = false;
  Contents contents;
  MapLayout map;

  bool is_callers() const { return kind <= Kind::Given; }
  bool is_output() const { return kind == Kind::Buffer && access != Buffer::Access::Read; }
};

struct LaunchSpec {
  std::string entry;
  Place place;
  std::vector<Formula> grid;
  std::vector<Formula> block;
  std::vector<Formula> cluster;
  std::optional<Formula> shared_bytes;
  std::vector<size_t> arguments;
};

/// Where the source gives a parameter's name a meaning of its own.
struct OwnDefinition {
  std::string name;
  Place place;
  bool is_declaration = false;  // If so, the parameter is a macro only after the source, where entries read it.
  bool has_value = true;        // If so, the parameter's value takes the place of the source's.
};

/// Launches that share a binary, whose `Kernel::names` are the launches' entries and then the symbols.
struct Routine {
  std::vector<LaunchSpec> launches;
  std::vector<size_t> symbols;  // Among the arguments.
  std::string source;
  std::shared_ptr<const Program> program;
  std::vector<size_t> macros;  // The vocabulary names that the source may read.
  std::vector<OwnDefinition> own_definitions;
  std::vector<std::string> notes;
};

struct Constraint {
  Formula formula;
  std::string objection;
};

/// How a T1 file asks to be tuned. The command line goes before it.
struct RunSettings {
  std::optional<std::string> strategy;
  std::optional<int64_t> trials;
  std::optional<double> trial_share;  // Of the valid configs.
  std::optional<Seconds> budget;
};

struct Manifest {
  Bundle bundle;
  std::string name;
  Vocabulary vocabulary;
  std::optional<Settings> default_shape;
  std::optional<std::vector<Settings>> verify_shapes;
  std::vector<Constraint> constraints;
  std::vector<Pattern> options;
  std::vector<std::string> constants;
  std::optional<Formula> flops;
  std::optional<Formula> bytes;
  std::vector<ArgumentSpec> arguments;
  Routine candidate;
  std::optional<Routine> reference;

  RunSettings run;
  std::vector<std::string> notes;  // What is worth telling the user, but no error.

  std::string conditions;                   // See `Plan::conditions`.
  std::string edition;                      // A hash of all the source files.
  std::unique_ptr<DataHashes> data_hashes;  // Null unless it was read from disk.
};

/// TOML, or T1 if its name ends in .json. Throws a BadInput failure that names the file, the line and the cause.
Manifest read_manifest(Files files);

std::vector<ArgumentSpec> read_arguments(std::span<const Node> nodes, const Vocabulary& vocabulary);

}  // namespace autotune::manifest
