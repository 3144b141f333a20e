#pragma once

#include <nlohmann/json.hpp>

#include "support/gpu.hpp"
#include "support/shell.hpp"

namespace autotune::test {

/// Runs the real program, with a database of its own.
class ProgramOnGpu : public OnGpu {
 protected:
  /// Of a run in which no config may fail.
  nlohmann::json results(const std::string& arguments) {
    const Ending ending = run(folder_, "autotune " + arguments + " --db tuning.db --json");
    EXPECT_EQ(ending.status, 0) << ending.err;
    EXPECT_THAT(ending.err, testing::Not(testing::ContainsRegex("wrong_answer|crashed|compile_failed|timed_out")));
    return nlohmann::json::parse(ending.out)["results"];
  }

  TemporaryFolder folder_;
};

}  // namespace autotune::test
