#include "measure/rounds.hpp"
#include "search/strategy.hpp"
#include "support/matchers.hpp"
#include "support/problems.hpp"

namespace autotune::test {
namespace {

std::vector<Point> all_proposals(std::string_view name, const Space& space, uint64_t seed) {
  const auto strategy = make_strategy(name, space, seed);
  std::vector<Point> points;
  while (const auto point = strategy->propose()) {
    points.push_back(*point);
    strategy->observe(*point, point->index % 5 == 0 ? std::nullopt : std::optional(Seconds(point->index % 7 + 1)));
  }
  return points;
}

TEST(Strategies, EachProposesEveryValidPointOnceAndRepeatsForASeed) {
  const Templates templates = templates_of(cube(256), typical_device("sm_90"));
  const Space space(templates, {.templates = {"direct"}});
  for (const std::string_view name : strategy_names) {
    std::vector<Point> points = all_proposals(name, space, 1);
    EXPECT_EQ(points, all_proposals(name, space, 1)) << name;
    std::sort(points.begin(), points.end());
    EXPECT_EQ(points, space.valid_points()) << name;
  }
  EXPECT_NE(all_proposals("random", space, 1), all_proposals("random", space, 2));
}

TEST(Strategies, TheModelStartsWithEachTemplatesFavourite) {
  const Templates templates = templates_of(cube(2048, ElementType::BF16), typical_device("sm_90"));
  const Space space(templates, {});
  const auto strategy = make_strategy("model", space, 0);
  for (const char* name : {"hopper", "simt", "direct"}) EXPECT_EQ(space.template_of(*strategy->propose()).name(), name);
}

TEST(Rounds, ASummaryIsTheMedianAndTheInterquartileRange) {
  EXPECT_THAT(summarise({11, 1000, 9, 10, 8}), testing::FieldsAre(10, 0.2, 0));
  EXPECT_THAT(summarise({3}), testing::FieldsAre(3, 0, 0));
}

TEST(Rounds, ADriftingClockDoesNotChangeTheWinner) {
  for (const double drift : {0.3, -0.3}) {
    std::array costs{1.0, 1.1, 1.2, 1.3};
    do {
      double elapsed = 0;
      std::vector<Sampler> samplers;
      samplers.reserve(costs.size());
      for (const double cost : costs)
        samplers.emplace_back([&, cost] { return Seconds(cost * (1 + drift * ++elapsed / 36)); });
      const std::vector<db::Timing> timings = interleave(samplers, 9);
      EXPECT_EQ(
          costs.at(static_cast<size_t>(std::ranges::min_element(timings, {}, &db::Timing::seconds) - timings.begin())),
          1.0);
    } while (std::next_permutation(costs.begin(), costs.end()));
  }
}

}  // namespace
}  // namespace autotune::test
