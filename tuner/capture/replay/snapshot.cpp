#include "capture/replay/snapshot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "capture/replay/addresses.hpp"
#include "capture/source/names.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune::capture {
namespace {

/// Buffers are at least this aligned when they are replayed. An allocation keeps its place within such a span.
constexpr uint64_t buffer_alignment = 256;

/// An allocation's place in the snapshot.
struct Placement {
  Allocation allocation;
  size_t buffer = 0;
  uint64_t offset = 0;
};

/// A search for pointers through one allocation, which holds elements of one type from `start` on.
struct Search {
  size_t buffer = 0;
  uint64_t start = 0;
  uint64_t end = 0;
  const Slots* slots = nullptr;
};

/// An address that ends one allocation may also start the next, so only its name can tell which is meant.
bool names_an_end(const std::string& name) {
  const std::string last = lower_case(name.substr(name.rfind('.') + 1));
  return std::ranges::any_of(split(last, "_"),
                             [](const std::string& word) { return word == "end" || word == "last"; }) ||
         name.ends_with("End");
}

class Snapshotter {
 public:
  Snapshotter(PausedProgram& program, const SeenLaunch& launch,
              const std::function<void(const std::string&, uint64_t)>& reserve)
      : program_(program), launch_(launch), reserve_(reserve) {}

  Snapshot take(const KernelInterface& interface) {
    for (const Declaration& variable : interface.variables) save_variable(variable);
    for (size_t i = 0; i < interface.parameters.size(); ++i) save_argument(interface.parameters[i], i);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows on the way
    for (size_t i = 0; i < searches_.size(); ++i) follow_pointers(searches_[i]);
    program_.run();
    read_results();
    for (const Search& search : searches_) refuse_written_pointers(search);
    for (SavedBuffer& buffer : made_.buffers) forget_addresses(buffer);
    return std::move(made_);
  }

 private:
  void note_once(const std::string& text) {
    if (noted_.insert(text).second) made_.notes.push_back(text);
  }

  void reserve(const std::string& name, uint64_t bytes) { reserve_(name, total_bytes_ += bytes); }

  const Slots& slots_of(const Type& type) { return slots_.try_emplace(&type, type).first->second; }

  void save_variable(const Declaration& variable) {
    const std::string name = source_name(variable.name);
    if (variable.name.starts_with("_ZZ"))
      refuse_input(fmt::format("'{}' is a static variable inside a function, which a manifest cannot name", name));
    Allocation found = program_.find_variable(variable.name);
    for (const std::string& other : launch_.anonymous_variables) {
      if (found.kind == Allocation::Kind::None && source_name(other) == name) found = program_.find_variable(other);
    }
    if (found.kind == Allocation::Kind::None)
      return note_once(fmt::format("The program has no variable '{}', so it keeps the source's initial value", name));
    if (found.size != variable.type->size) {
      refuse_input(fmt::format(
          "'{}' has {} bytes in the program and {} in the source; give the program's -D flags with --option", name,
          found.size, variable.type->size));
    }
    made_.buffers.push_back({.name = name, .is_variable = true});
    const Placement& placement = variables_.emplace_back(append(found, made_.buffers.size() - 1, name));
    add_view(placement, {0, &variable.type->without_extents()});
  }

  void save_argument(const Declaration& parameter, size_t index) {
    SavedArgument argument{parameter.name.empty() ? fmt::format("argument_{}", index + 1) : parameter.name,
                           parameter.type, launch_.arguments[index]};
    // A tensor map's first word may be 0.
    for (const Leaf& leaf : leaves_of(*parameter.type)) {
      const size_t set_byte = argument.bytes.find_first_not_of('\0', leaf.offset);
      if (leaf.type->kind == Type::Kind::Unsupported && set_byte < leaf.offset + leaf.bytes())
        refuse_input(fmt::format("'{}{}' is {}, which cannot be captured", argument.name, leaf.path, leaf.type->name));
    }
    const std::vector<Word> words = words_in(argument.bytes, 0, argument.bytes.size(), slots_of(*parameter.type));
    allocations_.discover(words);
    for (const Word& word : words) {
      const std::string name = argument.name + word.leaf->path;
      if (word.is_handle()) {
        argument.textures[word.at] =
            save_texture(program_, word.value, name, [&](uint64_t bytes) { reserve(name, bytes); });
      } else if (const std::optional<Link> link = link_for(word, name, true)) {
        argument.links.push_back(*link);
      } else if (parameter.type->kind == Type::Kind::Pointer) {
        refuse_input(fmt::format("'{}' points to host memory, or outside every allocation of CUDA's", name));
      } else {
        continue;
      }
      argument.bytes.replace(word.at, sizeof word.value, sizeof word.value, '\0');
    }
    made_.arguments.push_back(std::move(argument));
  }

  void follow_pointers(Search search) {
    SavedBuffer& buffer = made_.buffers[search.buffer];
    const std::vector<Word> words = words_in(buffer.before, search.start, search.end, *search.slots);
    allocations_.discover(words);
    for (const Word& word : words) {
      if (word.is_handle()) {
        refuse_input(
            fmt::format("'{}' is {} in the GPU's memory, which cannot be captured", name_of_word(buffer, word),
                        word.leaf->type->kind == Type::Kind::Texture ? "a texture object" : word.leaf->type->name));
      }
      if (!word.is_declared_pointer() && allocations_.around(word.value) == nullptr) continue;
      if (const std::optional<Link> link = link_for(word, name_of_word(buffer, word), false))
        buffer.links.push_back(*link);
    }
  }

  static std::string name_of_word(const SavedBuffer& buffer, const Word& word) {
    const bool is_one_element = buffer.is_variable && buffer.before.size() == buffer.views[0].type->size;
    return buffer.name + (is_one_element ? "" : "[]") + word.leaf->path;
  }

  /// Nothing if the word is no address of CUDA's.
  std::optional<Link> link_for(const Word& word, const std::string& name, bool is_in_argument) {
    const Allocation* allocation = allocations_.around(word.value);
    if (word.is_declared_pointer()) {
      const Allocation* below = allocations_.around(word.value - 1);
      if (allocation == nullptr || (below != nullptr && below != allocation && names_an_end(name))) allocation = below;
      if (allocation == nullptr)
        note_once(fmt::format("'{}' holds an address that is not in the GPU's memory, which is kept as it was", name));
    }
    if (allocation == nullptr) return std::nullopt;
    for (const Placement& variable : variables_) {
      if (word.value - variable.allocation.start >= variable.allocation.size) continue;
      refuse_input(fmt::format("'{}' points into the variable '{}', which the kernel also uses by name", name,
                               made_.buffers[variable.buffer].name));
    }
    const Placement& placement = place(*allocation, name, is_in_argument ? nullptr : word.leaf);
    const uint64_t offset = placement.offset + word.value - allocation->start;
    static const Type unknown{Type::Kind::Opaque, "an undeclared type"};
    const Type& pointer = *word.leaf->type;
    add_view(placement, {offset, word.is_declared_pointer() ? &pointer.element->without_extents() : &unknown,
                         pointer.points_to_const, is_in_argument});
    return Link{word.at, placement.buffer, offset};
  }

  /// A manifest has few arguments, so the allocations that one field of a table leads to share a buffer.
  const Placement& place(const Allocation& allocation, const std::string& name, const Leaf* table_field) {
    if (const auto known = placements_.find(allocation.start); known != placements_.end()) return known->second;
    if (allocation.kind == Allocation::Kind::Host)
      refuse_input(fmt::format("'{}' points to pinned host memory, and a replay has only the GPU's", name));
    if (allocation.kind == Allocation::Kind::Managed) {
      note_once(fmt::format("'{}' points to managed memory, which is replayed as the GPU's own", name));
    } else if (allocation.device != launch_.shape.device) {
      refuse_input(fmt::format("'{}' points to another GPU's memory", name));
    }
    const size_t fresh = made_.buffers.size();
    const size_t buffer =
        table_field != nullptr ? shared_buffers_.try_emplace(table_field, fresh).first->second : fresh;
    if (buffer == fresh) made_.buffers.push_back({name});
    return placements_[allocation.start] = append(allocation, buffer, name);
  }

  Placement append(const Allocation& allocation, size_t index, const std::string& name) {
    SavedBuffer& buffer = made_.buffers[index];
    const uint64_t padding = buffer.is_variable ? 0 : (allocation.start - buffer.before.size()) % buffer_alignment;
    const Placement placement{allocation, index, buffer.before.size() + padding};
    reserve(name, padding + allocation.size);
    buffer.before.resize(placement.offset + allocation.size);
    program_.read(allocation.start, std::span(buffer.before).subspan(placement.offset));
    return placement;
  }

  /// The whole allocation is searched, since a kernel may index below a pointer too.
  void add_view(const Placement& placement, const View& view) {
    if (view.type->size == 0) return;
    made_.buffers[placement.buffer].views.push_back(view);
    const Slots& slots = slots_of(*view.type);
    const uint64_t into = view.type->size == 1 ? 0 : view.offset - placement.offset;
    const Search search{placement.buffer, placement.offset + into % slots.stride,
                        placement.offset + placement.allocation.size, &slots};
    if (!slots.leaves.empty() && searched_.emplace(search.buffer, search.start, &slots).second)
      searches_.push_back(search);
  }

  void read_results() {
    const auto read_into_buffer = [&](const Placement& placement) {
      SavedBuffer& buffer = made_.buffers[placement.buffer];
      std::string bytes(placement.allocation.size, '\0');
      program_.read(placement.allocation.start, bytes);
      if (buffer.before.compare(placement.offset, bytes.size(), bytes) == 0) return;
      if (buffer.after.empty()) buffer.after = buffer.before;
      buffer.after.replace(placement.offset, bytes.size(), bytes);
    };
    for (const Placement& variable : variables_) read_into_buffer(variable);
    for (const auto& [start, placement] : placements_) read_into_buffer(placement);
  }

  /// An expected result cannot hold an address that the kernel chose. Variables are not compared at all.
  void refuse_written_pointers(const Search& search) {
    const SavedBuffer& buffer = made_.buffers[search.buffer];
    if (buffer.after.empty() || buffer.is_variable) return;
    for (const std::string* bytes : {&buffer.before, &buffer.after}) {
      std::vector<Word> words = words_in(*bytes, search.start, search.end, *search.slots);
      std::erase_if(words, [&](const Word& word) {
        return std::memcmp(&buffer.before[word.at], &buffer.after[word.at], sizeof word.value) == 0;
      });
      allocations_.discover(words);
      for (const Word& word : words) {
        if (allocations_.around(word.value) != nullptr) {
          refuse_input(fmt::format("the kernel changes the pointers in '{}', so its result could not be verified",
                                   name_of_word(buffer, word)));
        }
      }
    }
  }

  static void forget_addresses(SavedBuffer& buffer) {
    std::ranges::sort(buffer.links);
    const auto repeats = std::ranges::unique(buffer.links, {}, &Link::at);
    buffer.links.erase(repeats.begin(), repeats.end());
    for (const Link& link : buffer.links) {
      std::memset(&buffer.before[link.at], 0, sizeof(uint64_t));
      if (!buffer.after.empty()) std::memset(&buffer.after[link.at], 0, sizeof(uint64_t));
    }
  }

  PausedProgram& program_;
  const SeenLaunch& launch_;
  const std::function<void(const std::string&, uint64_t)>& reserve_;
  AllocationMap allocations_{program_};
  Snapshot made_;
  uint64_t total_bytes_ = 0;

  std::vector<Placement> variables_;
  std::map<uint64_t, Placement> placements_;  // By the allocations' addresses.
  std::map<const Leaf*, size_t> shared_buffers_;
  std::map<const Type*, Slots> slots_;
  std::vector<Search> searches_;
  std::set<std::tuple<size_t, uint64_t, const Slots*>> searched_;
  std::set<std::string> noted_;
};

}  // namespace

Snapshot take_snapshot(PausedProgram& program, const SeenLaunch& launch, const KernelInterface& interface,
                       const std::function<void(const std::string&, uint64_t)>& reserve) {
  return Snapshotter(program, launch, reserve).take(interface);
}

}  // namespace autotune::capture
