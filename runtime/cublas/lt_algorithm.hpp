#pragma once

#include "cublas/call.hpp"

namespace autotune::cublas {

/// A complex algorithm might use three real products in place of four, which is less exact. Arrays of pointers are not
/// described to cuBLASLt.
inline bool takes_stored_algorithm(const Call& call) {
  return !is_complex(call.input_type) && call.args.pointer_arrays == 0;
}

/// Has cuBLASLt run the call with a `StoredAlgorithm`, described as the tuner described it. Returns false, having
/// queued nothing, if the algorithm is of another version, needs more workspace or is refused.
bool run_stored_algorithm(const RealLt& lt, const char* text, const Call& call, int32_t math);

}  // namespace autotune::cublas
