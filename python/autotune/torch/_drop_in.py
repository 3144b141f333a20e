"""Puts the cuBLAS drop-in below PyTorch, in a process that is already running."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor

from .. import _library, _native
from .._matmul import Math, number_of
from . import _grouped

_is_decided = False  # Whether `enable` or `disable` has been called.
_math: Math | None = None


def enable(math: Math | None = None) -> None:
    """Serves the process's cuBLAS and grouped products from now on, wherever the databases say that autotune is faster.

    `math` is what f32, f64 and complex products may use, beyond what PyTorch asks for. By default AUTOTUNE_MATH says.
    """
    if not _start(math):
        warnings.warn("this PyTorch does not load cuBLAS as a shared library, so nothing is served", stacklevel=2)


def disable() -> None:
    """Leaves every product to cuBLAS and PyTorch again. CUDA graphs keep the kernels that they captured."""
    global _is_decided
    _is_decided = True
    _library.use_drop_in(None)
    _grouped.uninstall()


def resume() -> None:
    """As `enable`, with the math that was last asked for."""
    enable(_math)


def _start(math: Math | None) -> bool:
    global _is_decided, _math
    _library.use_drop_in(_number(math))
    _is_decided, _math = True, math
    _grouped.install()
    return _native.redirect_imports() > 0


def _number(math: Math | None) -> int:
    return _library.NO_MATH if math is None else number_of("math", math, Math)


# Dynamo calls this function once instead of tracing it.
@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def enable_by_default() -> bool:
    return _is_decided or _start(None)


def with_math(math: Math | None, product: Callable[..., Tensor], *operands: Tensor | None) -> Tensor:
    """Runs one of PyTorch's products, with a permission for this thread alone."""
    enable_by_default()
    before = _native.set_thread_math(_number(math))
    try:
        return product(*operands)
    finally:
        _native.set_thread_math(before)
