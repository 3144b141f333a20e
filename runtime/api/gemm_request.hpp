#pragma once

#include <cstring>

#include "dispatch/dispatcher.hpp"
#include "gemm/problem/gemm.hpp"
#include "grouped/operation.hpp"

namespace autotune {

class GemmRequest final : public Request {
 public:
  explicit GemmRequest(const gemm::Gemm& problem) : problem_(problem) {}

  const Operation& operation() const override {
    return problem_.grouping == gemm::Grouping::None ? gemm::operation() : grouped::operation();
  }

  Problem problem() const override { return gemm::to_problem(problem_); }

  Fingerprint fingerprint() const override {
    static_assert(std::has_unique_object_representations_v<gemm::Gemm>, "padding would make equal problems differ");
    static_assert(sizeof problem_ <= sizeof(Fingerprint));
    Fingerprint bytes{};
    std::memcpy(bytes.data(), &problem_, sizeof problem_);
    return bytes;
  }

 private:
  gemm::Gemm problem_;
};

inline Workspace workspace_of(const autotune_gemm_args& args) {
  return {reinterpret_cast<CUdeviceptr>(args.workspace),
          static_cast<int64_t>(std::min<size_t>(args.workspace_bytes, std::numeric_limits<int64_t>::max()))};
}

}  // namespace autotune
