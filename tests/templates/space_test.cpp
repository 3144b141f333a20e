#include "core/space.hpp"

#include "support/matchers.hpp"
#include "support/problems.hpp"

namespace autotune::test {
namespace {

class Spaces : public testing::Test {
 protected:
  Templates templates_ = templates_of(cube(256), typical_device("sm_80"));
};

TEST_F(Spaces, HoldExactlyTheValidConfigs) {
  // The pairs of powers of two whose product is 32, 64, ... 1024.
  const Space space(templates_, {.templates = {"direct"}});
  EXPECT_EQ(space.valid_points().size(), 6U + 7 + 8 + 9 + 10 + 11);
  for (const Point point : space.valid_points())
    EXPECT_FALSE(space.template_of(point).why_refused(space.config(point)));
}

TEST_F(Spaces, NeighboursDifferInOneParameter) {
  const Space space(templates_, {.parameters = {{"block_x", {1, 32}}, {"block_y", {1, 8, 64}}}});
  std::vector<std::string> found;
  const Point point = space.valid_points()[0];
  ASSERT_EQ(to_text(space.config(point)), "block_x=32 block_y=1");
  for (const Point neighbour : space.neighbours(point)) found.push_back(to_text(space.config(neighbour)));
  EXPECT_THAT(found, ElementsAre("block_x=32 block_y=8"));
}

TEST_F(Spaces, AMisspeltNameGetsASuggestion) {
  EXPECT_THAT([&] { Space(templates_, {.templates = {"hoper"}}); },
              fails_with(Cause::BadInput, "did you mean 'hopper'"));
  EXPECT_THAT(
      [&] {
        Space(templates_, {.parameters = {{"stagin", {1}}}});
      },
      fails_with(Cause::BadInput, "unknown parameter 'stagin'"));
  EXPECT_THAT(
      [&] {
        Space(templates_, {.parameters = {{"pad", {3}}}});
      },
      fails_with(Cause::BadInput, "choose from 0, 4"));
}

TEST_F(Spaces, AnEmptyOneSaysWhy) {
  EXPECT_THAT([&] { Space(templates_, {.templates = {"hopper"}}); },
              fails_with(Cause::BadInput, "hopper: it needs sm_90"));
  EXPECT_THAT(([&] {
                Space(templates_, {.parameters = {{"block_x", {1}}, {"block_y", {1}}}});
              }),
              fails_with(Cause::BadInput, "32 to 1024 threads"));
}

}  // namespace
}  // namespace autotune::test
