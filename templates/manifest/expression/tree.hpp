// An expression's tree, and its three passes: parse, resolve, evaluate.
#pragma once

#include "manifest/expression/functions.hpp"
#include "manifest/expression/operators.hpp"

namespace autotune::expression {

struct Node {
  enum class Kind : uint8_t {
    Constant,
    Name,
    /// A comprehension's variable.
    Local,
    Binary,
    /// Two or more comparisons.
    Chain,
    Plus,
    Minus,
    Invert,
    Not,
    And,
    Or,
    /// The children are the condition and the two results.
    Choice,
    Call,
    Display,
    /// The children are the item, then a For, then any of For and If.
    Comprehension,
    For,
    If,
  };

  Kind kind = Kind::Constant;
  /// Of a Binary.
  Operator op = Operator::Add;
  /// Of any operand of a Chain but the first: how the one before it is compared with it.
  Operator link = Operator::Equal;
  /// Of a Name among the values, and of a Local or a For among the locals.
  size_t index = 0;
  std::vector<Node> children;
  Datum constant;
  const Function* function = nullptr;
  /// Of a Name or a For, as written.
  std::string name;
  /// How deep a pass may recurse from here.
  size_t height = 1;
  /// The nodes from here down, which is what a round of a comprehension is charged.
  size_t size = 1;
};

Node parse_tree(std::string_view text);

struct Bindings {
  std::vector<size_t> uses;
  size_t locals = 0;
};

/// Gives names their indices, and replaces what is constant by its value.
Bindings resolve_tree(Node& root, std::span<const Name> names);

/// What an evaluation reads and writes.
struct Frame {
  std::span<const Datum> values;
  std::span<Datum> locals;
  Budget budget;
};

Datum evaluate_tree(const Node& node, Frame& frame);

}  // namespace autotune::expression
