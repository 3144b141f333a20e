#include "proof/series.hpp"

#include <fmt/core.h>

#include <numeric>

#include "api/gemm_call.hpp"
#include "launch/prepared_plan.hpp"
#include "proof/walk.hpp"
#include "support/graph.hpp"

namespace autotune::proof {
namespace {

/// The calls between two looks at the findings.
constexpr size_t calls_in_flight = 64;

constexpr std::array<std::string_view, SlotCount> slot_names{"A",
                                                             "B",
                                                             "C",
                                                             "the bias",
                                                             "A's scales",
                                                             "B's scales",
                                                             "the zero points",
                                                             "the ends",
                                                             "A's pointers",
                                                             "B's pointers",
                                                             "C's pointers",
                                                             "the reordered weights",
                                                             "the workspace"};

const std::vector<Topic>& topics() {
  static const std::vector<Topic> all = [] {
    std::vector<Topic> list;
    for (const Kind& kind : kinds()) {
      // The plain narrow types have the most families, and the most use.
      const size_t turns = kind.form == Form::Plain && !kind.is_linear() && !is_wide(kind.dtypes[0]) ? 3 : 1;
      const size_t config_turns = kind.math == AUTOTUNE_MATH_SPLIT || kind.form == Form::TinyBatch ? 9 : 3 * turns;
      for (size_t i = 0; i < way_names.size(); ++i) {
        const auto way = static_cast<Way>(i);
        if (kind.is_reached_by(way)) list.insert(list.end(), way == Way::Config ? config_turns : turns, {&kind, way});
      }
    }
    // So that a short run is as varied as it can be.
    Random random(0);
    for (size_t i = list.size() - 1; i > 0; --i) std::swap(list[i], list[random.bits() % (i + 1)]);
    return list;
  }();
  return all;
}

void require_ok(autotune_status status) {
  if (status != AUTOTUNE_OK) throw std::runtime_error(autotune_last_error());
}

class Series {
 public:
  Series(Session& session, Lane& lane, int64_t number, const Narrowing& narrowing, Outcome& outcome)
      : session_(session),
        options_(session.options),
        lane_(lane),
        checker_(lane.checker),
        outcome_(outcome),
        kind_(*topic_of(number).kind),
        way_(topic_of(number).way),
        library_(session.library(way_)),
        random_(options_.seed * 0x9e3779b97f4a7c15 + static_cast<uint64_t>(number)),
        walk_(session, kind_, way_, narrowing, random_) {}

  void run() {
    outcome_.kernel_ids = walk_.kernel_ids();
    checker_.forget_findings();
    while (attempts_ < options_.series_calls && outcome_.fault.empty() && !session_.is_out_of_time()) {
      run_shape();
      if (in_flight_.size() >= calls_in_flight) read_findings();
      walk_.step();
    }
    read_findings();
    outcome_.shapes = std::ssize(shapes_);
  }

  std::string describe_latest() const { return describe({call_, kernel_}); }

 private:
  struct Made {
    Call call;
    std::string kernel;
  };

  CUstream stream() const { return checker_.stream().get(); }

  int64_t workspace_bytes() const {
    if (!walk_.variant().has_scratch) return 0;
    // cuBLASLt has no algorithm for some products without a workspace.
    if (way_ == Way::BlasLt) return walk_.plan().scratch_bytes + (4 << 20);
    const bool is_given = way_ == Way::Config || way_ == Way::Wrapper || way_ == Way::IfFaster;
    return is_given && kind_.form != Form::Manifest ? walk_.plan().scratch_bytes : -1;
  }

  /// Several calls with the same arguments and different data.
  void run_shape() {
    const Room room{[&](int slot, int64_t bytes) { return checker_.memory(slot, bytes); }, workspace_bytes(),
                    !options_.is_for_sanitizer};
    call_ = random_call(walk_.variant(), walk_.shape(), room, random_);
    choice_ = random_.bits();
    if (options_.spoil == Spoil::Term) --call_.args.k;
    if (way_ == Way::Config) plan_.emplace(walk_.plan(), session_.loader, session_.device, walk_.most_blocks());
    // The problem's first call is the captured one.
    if (way_ == Way::Graph) {
      graph_ = test::instantiate(test::capture(
          checker_.stream(), [&] { queue(); }, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    }
    const int repeats = options_.is_for_sanitizer ? 1 : way_ == Way::Graph || way_ == Way::Pack ? 8 : 4;
    kernel_ = "";
    int64_t served = 0;
    for (int i = 0; i < repeats && attempts_ < options_.series_calls; ++i) {
      ++attempts_;
      if (!call_once()) continue;
      if (served++ == 0) name_kernel();
      in_flight_.push_back({call_, kernel_});
    }
    if (served > 0) count(served);
  }

  bool call_once() {
    draw_data(call_, random_);
    call_.job.number = static_cast<int>(attempts_);
    checker_.fill(call_.job);
    if (!options_.is_for_sanitizer) {
      const auto used = std::min(static_cast<size_t>(walk_.plan().scratch_bytes), call_.args.workspace_bytes);
      checker_.set_bytes(call_.job.buffers[Workspace].address, 0xff, used);
    }
    bool is_served = true;
    if (options_.spoil != Spoil::Launch && way_ == Way::Graph) test::replay(graph_, checker_.stream());
    if (options_.spoil != Spoil::Launch && way_ != Way::Graph) is_served = queue();
    if (!is_served) return ++outcome_.declined, false;
    spoil();
    checker_.check(call_.job);
    return true;
  }

  /// Returns false if autotune declines the call.
  bool queue() {
    const autotune_gemm_args args = call_.arguments();
    const autotune_groups* groups = call_.groups_or_null();
    if (is_drop_in(way_)) return lane_.drop_in->run(call_, way_, choice_);
    if (way_ == Way::IfFaster) {
      autotune_verdict verdict = AUTOTUNE_VERDICT_INIT;
      require_ok(autotune_gemm_if_faster(library_.handle(), &args, stream(), &verdict));
      return verdict.outcome == AUTOTUNE_OUTCOME_QUEUED;
    }
    if (kind_.has_weights()) library_.reorder(call_.checkpoint, const_cast<void*>(args.b), stream());
    if (kind_.form == Form::Manifest) {
      queue_user_kernel(args);
    } else if (way_ == Way::Config) {
      plan_->launch(read_call(args, Pointers::Required, groups).slots, call_.job.buffers[Workspace].address, stream());
    } else if (way_ == Way::Wrapper) {
      groups != nullptr ? library_.grouped(args, *groups, stream()) : library_.gemm(args, stream());
    } else {
      require_ok(groups != nullptr ? autotune_grouped(library_.handle(), &args, groups, stream())
                                   : autotune_gemm(library_.handle(), &args, stream()));
    }
    return true;
  }

  void queue_user_kernel(autotune_gemm_args args) const {
    const UserKernel& kernel = session_.user_kernel();
    if (way_ == Way::Wrapper)
      return kernel.launch({args.m, args.n, args.k}, stream(), args.c, args.a, args.b, args.alpha, args.beta);
    const std::array sizes{args.m, args.n, args.k};
    const std::array<void*, 5> values{&args.c, &args.a, &args.b, &args.alpha, &args.beta};
    require_ok(autotune_launch(kernel.handle(), sizes.data(), sizes.size(), values.data(), values.size(), stream()));
  }

  /// Overwrites the first element of A, the last of C, or the one after that.
  void spoil() const {
    if (options_.spoil == Spoil::Nothing || options_.spoil > Spoil::Input) return;
    const Buffer& c = call_.job.buffers[C];
    const auto bytes = static_cast<size_t>(bytes_of(call_.args.out_dtype) / call_.job.parts);
    const Address end = c.address + static_cast<size_t>(c.span()) * bytes;
    if (options_.spoil == Spoil::Input) return checker_.set_bytes(call_.job.buffers[A].address, 0x44, 1);
    checker_.set_bytes(options_.spoil == Spoil::Result ? end - bytes : end, 0x44, bytes);
  }

  void name_kernel() {
    const autotune_gemm_args args = call_.arguments();
    std::string config;
    if (kind_.form == Form::Manifest) {
      template_name_ = "manifest", config = session_.user_kernel().select({args.m, args.n, args.k}, stream()).config;
    } else if (way_ == Way::Config) {
      template_name_ = walk_.template_name(), config = walk_.config();
      if (walk_.most_blocks()) config += fmt::format(", on {} SMs", few_sms);
    } else {
      autotune_gemm_args asked = args;
      // The drop-in gives `split` scratch from the library's pool.
      if (is_drop_in(way_) && args.math == AUTOTUNE_MATH_SPLIT) asked.workspace = nullptr, asked.workspace_bytes = 0;
      const autotune_selection selection = kind_.grouping == Grouping::None
                                               ? library_.select(asked, stream())
                                               : library_.select_grouped(asked, call_.groups, stream());
      template_name_ = selection.template_name, config = selection.config;
    }
    const bool is_wide_form = (is_wide(args.dtype) || args.pointer_arrays != 0) && template_name_ != "tiny";
    template_name_ = (kind_.is_linear() ? "linear " : is_wide_form ? "wide " : "") + template_name_;
    kernel_ = template_name_ + " " + config;
  }

  void count(int64_t calls) {
    const autotune_gemm_args& args = call_.args;
    const Job& job = call_.job;
    const auto add = [&](const char* heading, std::string_view name) {
      outcome_.calls_by[{heading, std::string(name)}] += calls;
    };
    const auto name = [](auto number, std::initializer_list<const char*> names) {
      return names.begin()[static_cast<size_t>(number)];
    };
    add("operation",
        kind_.form == Form::Manifest ? "manifest" : name(job.grouping, {"gemm", "grouped along m", "grouped along k"}));
    add("type", name_of(static_cast<ElementType>(args.dtype)));
    add("way in", way_names.at(static_cast<size_t>(way_)));
    add("template", template_name_);
    add("operations on A and B", fmt::format("{}{}", "ntcj"[args.trans_a], "ntcj"[args.trans_b]));
    add("activation", name(job.activation, {"none", "relu", "gelu", "silu", "swiglu", "geglu"}));
    if (job.checkpoint != Checkpoint::None)
      add("checkpoint", name(job.checkpoint, {"", "compressed-tensors", "gptq", "gptq_v2", "awq", "mxfp4", "fp8"}));
    for (const auto& [feature, is_there] : {std::pair{"bias", args.bias != nullptr},
                                            {"beta", job.reads_c()},
                                            {"alpha of 0", !walk_.variant().has_terms},
                                            {"column-major order", args.order == AUTOTUNE_COL_MAJOR},
                                            {"batch", args.batch > 1},
                                            {"pointer arrays", args.pointer_arrays != 0},
                                            {"misalignment", std::ranges::min(walk_.variant().alignment_bytes) < 16},
                                            {"no scratch", !walk_.variant().has_scratch},
                                            {"M and N over 128", std::min(args.m, args.n) > 128}}) {
      if (is_there) add("feature", feature);
    }
    outcome_.calls += calls;
    outcome_.results += calls * job.matrices_c * job.m * job.c_columns();
    shapes_.insert(walk_.shape());
  }

  void read_findings() {
    const Findings findings = checker_.findings();
    for (size_t i = 0; i < outcome_.worst.size(); ++i) outcome_.worst.at(i) = std::bit_cast<float>(findings.worst[i]);
    if (findings.faults > 0 && outcome_.fault.empty()) outcome_.fault = describe(findings);
    if (std::cmp_not_equal(findings.calls, outcome_.calls))
      throw std::runtime_error(fmt::format("the GPU checked {} of {} calls", findings.calls, outcome_.calls));
    in_flight_.clear();
  }

  static std::string describe(const Made& made) {
    const Job& job = made.call.job;
    return fmt::format("  call {}, on {} data: {}\n  kernel: {}", job.number,
                       distribution_names.at(static_cast<size_t>(job.distribution)), made.call.describe(), made.kernel);
  }

  std::string describe(const Findings& findings) const {
    const auto made =
        std::ranges::find(in_flight_, findings.number, [](const Made& each) { return each.call.job.number; });
    const std::string what =
        findings.matrix >= 0
            ? fmt::format("C[{}][{}][{}] is {}, and not {} within {:.3g}", findings.matrix, findings.row,
                          findings.column, findings.found, findings.expected, findings.allowed)
            : fmt::format("element {} of {}, which the call must not write, changed from {:#x} to {:#x}",
                          findings.index, slot_names.at(static_cast<size_t>(findings.slot)),
                          static_cast<uint64_t>(findings.expected), static_cast<uint64_t>(findings.found));
    return fmt::format("{} ({} such elements in {} calls)\n{}", what, findings.faults, in_flight_.size(),
                       describe(*made));
  }

  Session& session_;
  const Options& options_;
  Lane& lane_;
  Checker& checker_;
  Outcome& outcome_;
  const Kind& kind_;
  Way way_;
  const Library& library_;
  Random random_;
  Walk walk_;

  Call call_;
  uint64_t choice_ = 0;
  std::optional<PreparedPlan> plan_;
  test::Executable graph_;
  std::string template_name_;
  std::string kernel_;
  int64_t attempts_ = 0;
  std::vector<Made> in_flight_;
  std::set<Shape> shapes_;
};

}  // namespace

Topic topic_of(int64_t series) { return topics()[static_cast<size_t>(series) % topics().size()]; }
int64_t topic_count() { return std::ssize(topics()); }

Lane::Lane(Session& session)
    : checker(session.loader, architecture_name(session.facts), session.options.is_for_sanitizer) {
  if (session.has(Way::Blas)) drop_in.emplace(checker.stream().get());
}

Outcome run_series(Session& session, Lane& lane, int64_t series, const Narrowing& narrowing) {
  Outcome outcome;
  std::optional<Series> running;
  try {
    running.emplace(session, lane, series, narrowing, outcome).run();
  } catch (const std::exception& error) {
    outcome.fault = error.what() + (running ? ", at or before\n" + running->describe_latest() : "");
    test::Graph abandoned;
    if (topic_of(series).way == Way::Graph) driver().cuStreamEndCapture(lane.checker.stream().get(), abandoned.out());
    outcome.has_lost_context = driver().cuStreamSynchronize(lane.checker.stream().get()) != CUDA_SUCCESS;
  }
  return outcome;
}

}  // namespace autotune::proof
