#pragma once

#include "core/test_case.hpp"
#include "cuda/driver.hpp"

namespace autotune {

/// A texture object that reads a buffer's memory, or a CUDA array that is copied from it.
class Texture {
 public:
  /// Throws a BadInput failure if the GPU allows no such texture.
  Texture(const Buffer& buffer, CUdeviceptr address, CUstream stream);

  CUtexObject handle() const { return object_.get(); }

 private:
  Owned<CUarray, &Driver::cuArrayDestroy> array_;
  Owned<CUtexObject, &Driver::cuTexObjectDestroy> object_;
};

}  // namespace autotune
