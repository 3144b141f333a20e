#include "grouped/operation.hpp"

#include "gemm/fallback/samples.hpp"
#include "gemm/operation.hpp"
#include "gemm/problem/fields.hpp"
#include "gemm/problem/model_kinds.hpp"
#include "gemm/problem/reading.hpp"

namespace autotune::grouped {
namespace {

/// GEMM's fields, with groups in place of batches, and without f32's math.
std::vector<Field> make_fields() {
  std::vector<Field> all;
  std::ranges::copy_if(gemm::fields(), std::back_inserter(all),
                       [](const Field& field) { return field.name != "batch" && field.name != "math"; });
  all.push_back({.name = "groups",
                 .kind = Field::Kind::Option,
                 .value_name = "N",
                 .help = "a grouped product, such as a layer's experts; M counts the rows of all its groups",
                 .foreign_columns = "experts numexperts nexperts numgroups ngroups groupcount",
                 .advice = "write the number of groups in the column groups, and the rows of all of them in m"});
  all.push_back({.name = "along",
                 .kind = Field::Kind::Option,
                 .value_name = "SIZE",
                 .help = "the size that the groups divide: m (default), or k for a weight gradient",
                 .choices = std::span(gemm::grouping_names).subspan(1)});
  return all;
}

class GroupedOperation final : public gemm::ProductOperation {
 public:
  std::string_view name() const override { return gemm::grouped_name; }

  std::span<const Field> fields() const override {
    static const std::vector<Field> all = make_fields();
    return all;
  }

  DescribedProblems read(const Description& description) const override {
    return gemm::read(description, gemm::Grouping::M);
  }

  std::vector<std::string> template_names() const override { return {"hopper", "mma", "direct"}; }

  std::vector<Settings> kinds() const override {
    std::vector<Settings> all = gemm::model_kinds(gemm::Grouping::M);
    std::ranges::move(gemm::model_kinds(gemm::Grouping::K), std::back_inserter(all));
    return all;
  }

  PackSamples samples() const override {
    gemm::Gemm sample = gemm::linear_sample();
    sample.grouping = gemm::Grouping::M;
    return {.for_last_resort = {gemm::to_problem(sample)}};
  }

  std::vector<Kernel> sample_kernels() const override { return gemm::linear_sample_kernels(); }
};

}  // namespace

const Operation& operation() {
  static const GroupedOperation instance;
  return instance;
}

}  // namespace autotune::grouped
