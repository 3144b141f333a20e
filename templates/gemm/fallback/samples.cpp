#include "gemm/fallback/samples.hpp"

#include <algorithm>

#include "gemm/fallback/fallback.hpp"
#include "gemm/fallback/general.hpp"

namespace autotune::gemm {
namespace {

/// Large, thin, small, deep and shallow, on either side. The first two are enough for an unusual type of C or layout of
/// e4m3, and the first seven for misaligned operands.
constexpr auto sample_shapes = std::to_array<Shape>({{4096, 4096, 4096},
                                                     {16, 4096, 4096},
                                                     {1, 4096, 4096},
                                                     {4096, 16, 4096},
                                                     {256, 256, 256},
                                                     {8, 8, 1024},
                                                     {256, 256, 16384},
                                                     {64, 4096, 4096},
                                                     {256, 4096, 4096},
                                                     {4096, 1, 1024},
                                                     {768, 768, 768},
                                                     {64, 64, 128},
                                                     {8, 512, 256},
                                                     {512, 8, 256},
                                                     {256, 16, 8192},
                                                     {2048, 2048, 32},
                                                     {128, 128, 8}});
constexpr size_t misaligned_samples = 7;

/// So deep that every tiled kernel sums K in segments, which takes a binary of its own.
constexpr Shape long_k_shape{4096, 4096, int64_t{1} << 22};

bool is_common(const Gemm& gemm) {
  return gemm.c.type == default_output(gemm.input_type()) &&
         (gemm.input_type() != ElementType::E4M3 || (gemm.a.k_major && gemm.b.k_major));
}

void add_samples(std::vector<Problem>& problems, Gemm gemm) {
  const bool is_usual = is_common(gemm);
  for (size_t i = 0; i < (is_usual ? sample_shapes.size() : 2); ++i) {
    gemm.shape = sample_shapes[i];
    problems.push_back(to_problem(gemm));
    if (i < misaligned_samples) problems.push_back(to_problem(loosened(gemm, false)));
  }
  gemm.shape = long_k_shape;
  problems.push_back(to_problem(gemm));
  for (const auto shared : {&Gemm::a, &Gemm::b}) {
    Gemm batched = gemm;
    batched.shape = {512, 512, 512, 16};
    (batched.*shared).is_shared = true;
    if (is_usual) problems.push_back(to_problem(batched));
  }
  // An odd size leaves the operands that do not run along it aligned.
  for (const Shape& shape : {Shape{4095, 4096, 4096}, {4096, 4095, 4096}, {4096, 4096, 4095}}) {
    gemm.shape = shape;
    problems.push_back(to_problem(loosened(gemm, true)));
  }
}

void add_samples_without_scratch(std::vector<Problem>& problems, Gemm gemm) {
  const bool is_usual = is_common(gemm);
  for (const auto& [bias, reads_c] :
       {std::pair{Bias::None, false}, {Bias::None, true}, {Bias::Column, false}, {Bias::Row, false}}) {
    if (bias != Bias::None && !is_usual) continue;
    gemm.epilogue.bias = bias;
    gemm.epilogue.reads_c = reads_c;
    gemm.shape = sample_shapes[0];
    problems.push_back(to_problem(gemm));
    problems.push_back(to_problem(loosened(gemm, false)));
    gemm.shape = long_k_shape;
    problems.push_back(to_problem(loosened(gemm, false)));
  }
}

/// Large, middling, small, thin on either side, and deep. The first two are enough for misaligned operands.
constexpr auto wide_sample_shapes = std::to_array<Shape>(
    {{4096, 4096, 4096}, {384, 384, 384}, {1024, 1024, 1024}, {4096, 16, 4096}, {16, 4096, 4096}, {64, 64, 65536}});

/// A shape that is large enough for split math to be the fastest in every wide type.
constexpr Shape wide_split_shape{16384, 16384, 16384};

void add_wide_samples(PackSamples& all, Gemm gemm) {
  for (size_t i = 0; i < wide_sample_shapes.size(); ++i) {
    gemm.shape = wide_sample_shapes[i];
    all.for_speed.push_back(to_problem(gemm));
    if (i < 2) all.for_speed.push_back(to_problem(loosened(gemm, false)));
  }
  if (gemm.math == Math::Split) {
    gemm.shape = wide_split_shape;
    all.for_speed.push_back(to_problem(gemm));
  }
  // Factorisations update C in nearly every call.
  for (const bool reads_c : {false, true}) {
    gemm.epilogue.reads_c = reads_c;
    gemm.shape = wide_sample_shapes[0];
    all.for_no_scratch.insert(all.for_no_scratch.end(), {to_problem(gemm), to_problem(loosened(gemm, false))});
  }
}

/// The binaries for tiny batches depend on neither layout nor beta.
void add_batch_samples(PackSamples& all, Gemm gemm) {
  const auto add = [&](const Shape& shape) {
    gemm.shape = shape;
    gemm.align_as_contiguous();
    all.for_no_scratch.push_back(to_problem(gemm));
  };
  for (const int64_t side : {2, 4, 8, 16, 32}) add({side, side, side, 1 << 18});
  if (gemm.input_type() == ElementType::E4M3) return;
  gemm.has_pointer_arrays = true;
  add({8, 8, 8, 1 << 18});
  if (gemm.c.type != gemm.input_type() || gemm.math != Math::Fma) return;
  for (const std::string_view layout : layout_names) {
    gemm.set_layout(layout);
    for (const bool reads_c : {false, true}) {
      gemm.epilogue.reads_c = reads_c;
      add({128, 128, 128, 256});
    }
  }
}

void add_first_defaults(const Gemm& gemm, const DeviceFacts& device, std::vector<Kernel>& kernels) {
  for (const auto& source : operation().templates(to_problem(gemm), device)) {
    if (source->why_unfit()) continue;
    const std::vector<Config> configs = source->defaults();
    const auto valid = std::ranges::find_if(configs, [&](const Config& each) { return !source->why_refused(each); });
    if (valid == configs.end()) continue;
    for (const Launch& launch : source->plan(*valid).launches) kernels.push_back(launch.kernel);
  }
}

}  // namespace

std::vector<Kernel> sample_kernels() {
  const DeviceFacts device = typical_device("sm_90");
  std::vector<Kernel> kernels;
  for (const ElementType type : {ElementType::BF16, ElementType::F32}) {
    const Gemm gemm = plain_product({16, 1024, 1024}, type, type);
    kernels.push_back(last_resort(gemm, device).launches[0].kernel);
    add_first_defaults(gemm, device, kernels);
  }
  return kernels;
}

Gemm linear_sample() {
  Gemm gemm = plain_product({16, 1024, 1024}, ElementType::BF16, ElementType::BF16);
  gemm.set_layout("nt");
  gemm.weights = WeightFormat::read("int4", ElementType::BF16);
  return gemm;
}

std::vector<Kernel> linear_sample_kernels() { return first_default_kernels(linear_sample()); }

std::vector<Kernel> first_default_kernels(const Gemm& gemm) {
  std::vector<Kernel> kernels;
  add_first_defaults(gemm, typical_device("sm_90"), kernels);
  return kernels;
}

PackSamples samples() {
  PackSamples all{.for_last_resort = {to_problem(linear_sample())}};
  for (const ElementType in : {ElementType::BF16, ElementType::F16, ElementType::F32, ElementType::E4M3}) {
    for (const ElementType out : {default_output(in), ElementType::F32}) {
      Gemm gemm = plain_product({1, 1, 1}, in, out);
      all.for_last_resort.push_back(to_problem(gemm));
      for (size_t math = 0; math < (in == ElementType::F32 ? math_names.size() : 1); ++math) {
        gemm.math = static_cast<Math>(math);
        add_batch_samples(all, gemm);
        for (const std::string_view layout : layout_names) {
          gemm.set_layout(layout);
          add_samples(all.for_speed, gemm);
          add_samples_without_scratch(all.for_no_scratch, gemm);
        }
      }
      if (in == ElementType::F32) break;
    }
  }
  for (const ElementType type : {ElementType::F64, ElementType::C64, ElementType::C128}) {
    Gemm gemm = plain_product({1, 1, 1}, type, type);
    all.for_last_resort.push_back(to_problem(gemm));
    for (const Math math : {Math::Fma, Math::Split}) {
      gemm.math = math;
      add_batch_samples(all, gemm);
      for (const std::string_view layout : layout_names) {
        gemm.set_layout(layout);
        add_wide_samples(all, gemm);
      }
    }
  }
  return all;
}

}  // namespace autotune::gemm
