#pragma once

#include <nlohmann/json.hpp>

#include "database.hpp"
#include "support/gpu.hpp"
#include "support/manifests.hpp"

namespace autotune::test {

/// Tunes users' kernels with the real program, into t.db.
class OwnKernels : public OnGpu {
 protected:
  Ending attempt(const std::string& arguments) {
    return run(folder_, "autotune --db t.db --json --kernel " + arguments);
  }

  nlohmann::json tune(const std::string& arguments) {
    const Ending ending = attempt(arguments);
    EXPECT_EQ(ending.status, 0) << ending.err;
    return nlohmann::json::parse(ending.out)["results"][0];
  }

  /// The messages of the trials that failed, by their configs.
  std::map<std::string, std::string> faults() {
    std::map<std::string, std::string> found;
    const db::Database database = db::Database::open_to_read(folder_ / "t.db");
    for (const db::Winner& winner : database.winners()) {
      for (const db::Trial& trial : database.trials(winner.key)) {
        if (!trial.timing) found[trial.candidate.config] = trial.message;
      }
    }
    return found;
  }

  template <class T>
  void write_raw(const std::string& name, const std::vector<T>& values) {
    write_file(folder_ / name, std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)));
  }

  /// Writes k.cu, and k.toml with that source.
  void write_kernel(const std::string& source, const std::string& manifest) {
    write_file(folder_ / "k.cu", source);
    write_file(folder_ / "k.toml", "source = \"k.cu\"\n" + manifest);
  }

  template <class T>
  static std::vector<T> download(const DeviceMemory& memory, size_t count) {
    std::vector<T> values(count);
    copy_bytes(reinterpret_cast<uint64_t>(values.data()), memory.get(), count * sizeof(T));
    return values;
  }

  TemporaryFolder folder_;
};

}  // namespace autotune::test
