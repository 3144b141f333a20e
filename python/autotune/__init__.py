"""Tuned CUDA kernels for PyTorch, CuPy and other DLPack arrays. `autotune.torch` has the PyTorch operators."""

from ._kernel import Kernel
from ._library import configure
from ._matmul import matmul
from ._native import Error
from ._native import version as _version
from ._tuning import Result, TuningError, tune

__all__ = ["Error", "Kernel", "Result", "TuningError", "configure", "matmul", "tune"]
__version__ = _version()
