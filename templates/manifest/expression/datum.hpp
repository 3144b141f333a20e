// Building, comparing and describing values.
#pragma once

#include <compare>

#include "manifest/expression/expression.hpp"
#include "manifest/expression/limits.hpp"

namespace autotune::expression {

/// "an integer", "a float", "a string" or "a list".
std::string_view type_of(const Datum& datum);

/// Refuses any other type, in the name of `user`.
int64_t integer_for(std::string_view user, const Datum& datum);
double number_for(std::string_view user, const Datum& datum);
const std::vector<Datum>& items_for(std::string_view user, const Datum& datum);

inline bool is_number(const Datum& datum) {
  return std::holds_alternative<int64_t>(datum) || std::holds_alternative<double>(datum);
}

bool are_equal(const Datum& left, const Datum& right, Budget& budget);

/// Refuses types that have no order between them.
std::partial_ordering order_of(const Datum& left, const Datum& right, Budget& budget);

/// Every list is made here, so none is too long or too deep.
class ListBuilder {
 public:
  explicit ListBuilder(Budget& budget) : budget_(budget) {}

  void add(Datum item);
  void add_all(const std::vector<Datum>& items);
  [[nodiscard]] Datum finish();

 private:
  void charge(const Datum& item, size_t depth);

  Budget& budget_;
  std::vector<Datum> items_;
};

}  // namespace autotune::expression
