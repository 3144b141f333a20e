"""Tuned CUDA kernels for PyTorch, CuPy and other DLPack arrays. `autotune.torch` serves PyTorch's own products."""

from ._arrays import Array, Stream
from ._kernel import Kernel
from ._library import configure
from ._matmul import Activation, Math, matmul
from ._native import Error
from ._native import version as _version
from ._tuning import Result, TuningError, tune
from ._weight import Weight

__all__ = [
    "Activation",
    "Array",
    "Error",
    "Kernel",
    "Math",
    "Result",
    "Stream",
    "TuningError",
    "Weight",
    "configure",
    "matmul",
    "tune",
]
__version__ = _version()
