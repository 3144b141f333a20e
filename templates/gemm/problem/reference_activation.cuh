// The references' activation function. No candidate may include this file.
#pragma once

enum class Function { none, relu, gelu, silu };

__device__ inline double activate(double x) {
  switch (Function::ACTIVATION) {
    case Function::relu:
      return x < 0 ? 0 : x;
    case Function::gelu:
      return x / 2 * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)));
    case Function::silu:
      return x / (1 + exp(-x));
    default:
      return x;
  }
}
