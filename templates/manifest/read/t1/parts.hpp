// What the readers of a T1 file's parts share. Stored verifications cover the text of the nodes that they make, so a
// file that an earlier release could read must keep its translation.
#pragma once

#include <functional>

#include "manifest/manifest.hpp"

namespace autotune::manifest {

/// Collects a file's problems, so that they come in one message, and the keys that are passed over.
class T1Findings {
 public:
  /// A BadInput failure of `work` becomes one of the problems. Returns whether there was none.
  bool attempt(const std::function<void()>& work);

  /// Passes over the table's other keys, which the schema allows, unless one looks like a misspelling.
  void read_only(const Node& table, std::initializer_list<std::string_view> keys);
  void pass_over(const Node& node);

  void remark(const Node& node, const std::string& text) { remarks_.push_back(node.place.text() + ": " + text); }

  /// Returns the notes, or throws the problems.
  std::vector<std::string> finish(const std::string& file) const;

 private:
  std::vector<std::string> problems_;
  std::vector<std::string> passed_over_;
  std::vector<std::string> remarks_;
};

/// Null if the key is missing, or its value is null.
const Node* given(const Node& table, std::string_view key);

/// The key's value in lower case, or nothing if it is not given. Refuses any value but those listed.
std::string choice_at(const Node& table, const char* key, std::initializer_list<std::string_view> values,
                      std::string_view advice);

Node renamed(std::string key, Node node);
Node text_node(std::string key, const Node& origin, std::string text);
Node list_node(std::string key, const Node& origin);
Node table_node(std::string key, const Node& origin);

struct T1Arguments {
  Node all;
  Node taken;               // The names of the kernel's parameters.
  std::string local_bytes;  // What to add to the dynamic shared memory, as " + (SIZE) * 4".
};

T1Arguments read_t1_arguments(const Node& kernel, Files& files, T1Findings& findings);

/// From `Search` and `Budget`.
RunSettings read_t1_run(const Node& t1, T1Findings& findings);

}  // namespace autotune::manifest
