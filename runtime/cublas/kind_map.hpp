#pragma once

#include <autotune/autotune.h>

#include <cstring>
#include <unordered_map>

namespace autotune::cublas {

/// Hashes and compares keys that hold a `Call::kind` as `args`, and that have no padding.
struct ByKind {
  /// Few kinds share a shape, and hashing all their bytes would take a sixth of a forwarded call's overhead.
  template <class Key>
  size_t operator()(const Key& key) const {
    const autotune_gemm_args& args = key.args;
    size_t hash = 0;
    for (const int64_t size : {args.m, args.n, args.k, args.batch, args.lda ^ args.stride_a, args.ldb ^ args.stride_b,
                               args.ldc ^ args.stride_c})
      hash = (hash + static_cast<size_t>(size)) * 0x9e3779b97f4a7c15;
    return hash;
  }

  template <class Key>
  bool operator()(const Key& a, const Key& b) const {
    return std::memcmp(&a, &b, sizeof a) == 0;  // NOLINT(bugprone-suspicious-memory-comparison): floats are 0 or 1
  }
};

template <class Key, class Value>
using KindMap = std::unordered_map<Key, Value, ByKind, ByKind>;

}  // namespace autotune::cublas
