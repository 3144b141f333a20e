// An operation whose configs are the deliberately bad kernels of faulty.cu, and two sound ones.
#pragma once

#include "core/operation.hpp"
#include "support/shell.hpp"

namespace autotune::test {

class Faulty final : public Operation {
 public:
  /// How long the kernel that spins does so.
  static constexpr Seconds patience{6};

  std::string_view name() const override { return "faulty"; }

  Templates templates(const Problem& /*problem*/, const DeviceFacts& device) const override {
    Templates all;
    all.push_back(std::make_unique<Twice>(device));
    return all;
  }

  TestCase test_case(const Problem& /*problem*/, const DeviceFacts& device) const override {
    return {{{.name = "in", .slot = In, .count = count},
             {.name = "out",
              .slot = Out,
              .access = Buffer::Access::Write,
              .count = count,
              .expected_slot = Expected,
              .allowed_slot = Allowed}},
            std::vector<uint64_t>(Allowed + 1),
            {{launch("reference", "none", 128, {Word::slot(In), Word::slot(Expected), Word::slot(Allowed)}, device)}}};
  }

  Work work(const Problem& /*problem*/) const override { return {count}; }
  std::optional<Position> position(const Problem& /*problem*/) const override { return Position(); }

 private:
  enum Slot : uint8_t { In, Out, Expected, Allowed };
  static constexpr int64_t count = 1 << 22;

  static Launch launch(const char* entry, const std::string& fault, int64_t threads, const Words& arguments,
                       const DeviceFacts& device) {
    static const auto program =
        std::make_shared<const Program>(std::vector<SourceFile>{{"faulty.cu", read_file(built_file("faulty.cu"))}});
    Launch made{.kernel = {program, entry, {{"FAULT", fault}}, architecture_name(device)},
                .grid = {count / threads},
                .block = {threads}};
    for (const Word& argument : arguments) made.arguments.emplace_back(Words{argument});
    return made;
  }

  class Twice final : public Template {
   public:
    explicit Twice(DeviceFacts device) : device_(std::move(device)) {}

    std::string_view name() const override { return "twice"; }
    const std::vector<Parameter>& parameters() const override {
      static const std::vector<Parameter> all{
          {"threads", {32, 256}},
          {"fault",
           {"half", "illegal", "none", "past_end", "into_input", "into_later_input", "spins", "spoils_scratch"}}};
      return all;
    }
    Objection why_unfit() const override { return std::nullopt; }
    Objection why_invalid(const Config& config) const override {
      return integer(config, "threads") == 32 && word(config, "fault") != "none" ? Objection("one of each is enough")
                                                                                 : std::nullopt;
    }
    Plan plan(const Config& config) const override {
      const std::string& fault = word(config, "fault");
      Plan plan;
      const Word scratch = plan.reserve_scratch(4);
      plan.launches = {launch("twice", fault, integer(config, "threads"),
                              {Word::slot(In), Word::slot(Out), scratch, Word::constant(0)}, device_)};
      if (fault == "spoils_scratch") plan.launches.push_back(launch("spoil", fault, 256, {scratch}, device_));
      return plan;
    }
    std::optional<Seconds> estimate(const Config& /*config*/) const override { return std::nullopt; }
    std::vector<Config> defaults() const override { return {}; }

   private:
    DeviceFacts device_;
  };
};

}  // namespace autotune::test
