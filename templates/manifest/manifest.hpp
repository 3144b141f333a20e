#pragma once

#include "manifest/data_hashes.hpp"
#include "manifest/formula.hpp"
#include "manifest/read/files.hpp"

namespace autotune::manifest {

inline constexpr size_t most_sizes = 8;
inline constexpr size_t most_arguments = 512;  // Fields and a vector's components count too.
inline constexpr int64_t most_buffer_bytes = int64_t{1} << 40;

/// Evenly spaced addresses within a buffer, or those that a file lists.
struct PointerRun {
  Place place;
  size_t target = 0;  // Among the arguments.
  std::optional<Formula> at;
  std::optional<Formula> offset;
  std::optional<Formula> repeat;
  std::optional<Formula> stride;
  std::optional<Formula> step;
  std::optional<Pattern> file;
};

struct Contents {
  Fill::Kind fill = Fill::Kind::Normal;
  std::vector<Formula> range;  // None, a constant, or its two ends.
  std::optional<Pattern> file;
  std::optional<Pattern> expected;
  Expectation expectation;  // Without its file.
  bool is_restored = false;
  std::vector<PointerRun> pointers;

  std::vector<const Pattern*> files() const;
};

struct TextureLayout {
  TextureView view;  // Without its extents and pitch.
  std::vector<Formula> extents;
  std::optional<Formula> pitch;
};

struct PointerTarget {
  std::optional<size_t> buffer;  // Among the arguments. Nothing for a null pointer.
  std::optional<Formula> offset;
  std::string objection;  // To an offset outside the buffer.
};

/// A struct, a vector or an array that is passed by value.
struct StructLayout {
  struct Member {
    size_t argument = 0;
    int64_t offset = 0;
  };

  std::vector<uint8_t> bytes;  // What no member overwrites.
  std::vector<Member> members;
};

struct MapLayout {
  size_t buffer = 0;  // Among the arguments.
  std::vector<Formula> extents;
  std::vector<Formula> strides;  // Empty if the tensor is contiguous.
  std::vector<Formula> box;
  std::optional<Formula> swizzle;
};

struct ArgumentSpec {
  enum class Kind : uint8_t { Buffer, Symbol, Texture, Given, Scratch, Computed, Map, Pointer, Struct, ForCheck };

  std::string name;  // A field's starts with its struct's, as in g.y.
  Place place;
  Kind kind = Kind::Buffer;
  ElementType type = ElementType::F32;
  int64_t lanes = 1;        // The elements in each of `count`.
  bool is_untyped = false;  // A buffer or a struct given as bytes.
  Buffer::Access access = Buffer::Access::Read;
  std::optional<Formula> count;
  std::optional<Formula> value;  // For a Given scalar, its sample value.
  size_t slot = 0;               // Its place among the caller's arguments, after which come a check's own.
  int64_t alignment = 1;         // Of a buffer's address, or of a struct.
  bool is_cleared = false;
  bool is_indirect = false;  // A field, or what a pointer points into. A launch takes it only by naming it.
  Contents contents;
  MapLayout map;
  TextureLayout texture;
  PointerTarget pointer;
  StructLayout layout;

  bool is_callers() const { return kind <= Kind::Given; }
  bool is_scalar() const { return kind == Kind::Given || kind == Kind::Computed; }
  bool is_output() const { return kind == Kind::Buffer && access != Buffer::Access::Read; }

  /// The bytes that it takes as a parameter or a field. Not for a tensor map.
  int64_t passed_bytes() const {
    return kind == Kind::Struct ? std::ssize(layout.bytes) : is_scalar() ? size_of(type) : 8;
  }
};

struct LaunchSpec {
  std::string entry;
  Place place;
  std::vector<Formula> grid;
  std::vector<Formula> block;
  std::vector<Formula> cluster;
  std::optional<Formula> shared_bytes;
  std::vector<size_t> arguments;
  bool is_cooperative = false;
  std::optional<std::string> overload;  // The entry's parameter types, if several kernels have its name.
  Place signature_place = place;        // Where `overload` is written, or else the entry.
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
  std::optional<Formula> time_per;
  std::vector<ArgumentSpec> arguments;
  Routine candidate;
  std::optional<Routine> reference;
  std::optional<Routine> check;
  std::vector<CheckInput> check_inputs;

  RunSettings run;
  std::vector<std::string> notes;  // What is worth telling the user, but no error.

  std::string conditions;                   // See `Plan::conditions`.
  std::string edition;                      // A hash of all the source files.
  std::unique_ptr<DataHashes> data_hashes;  // Null unless it was read from disk.
};

/// The nearest name that a manifest may have.
std::string usable_name(std::string name);

/// TOML, or T1 if its name ends in .json. Throws a BadInput failure that names the file, the line and the cause.
Manifest read_manifest(Files files);

}  // namespace autotune::manifest
