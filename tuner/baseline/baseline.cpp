#include "baseline/baseline.hpp"

#include "baseline/cublas.hpp"
#include "gemm/operation.hpp"
#include "manifest/operation.hpp"
#include "support/failure.hpp"

namespace autotune {

std::unique_ptr<Baseline> make_baseline(const Operation& operation, BaselineSetting setting) {
  if (dynamic_cast<const gemm::ProductOperation*>(&operation) != nullptr)
    return make_cublas_baseline(std::move(setting));
  if (dynamic_cast<const manifest::KernelOperation*>(&operation) != nullptr)
    return make_default_baseline(std::move(setting));
  throw Failure(Cause::Internal, std::string(operation.name()) + " has no baseline that calls its entry point");
}

void preload_baselines() { preload_cublas(); }

}  // namespace autotune
