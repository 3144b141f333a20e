"""PyTorch operators that run autotune's kernels, and a way to put them in a model."""

from ._models import Linear, patch, tune
from ._operators import linear, matmul

__all__ = ["Linear", "linear", "matmul", "patch", "tune"]
