"""Serves aten::_grouped_mm, for which PyTorch has a kernel of its own that never reaches cuBLAS or the drop-in."""

import os
import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from .. import _library, _linear
from .._arrays import Sizes, TorchArrays
from .._geometry import ceil_div, contiguous_strides
from .._native import Error, GemmArgs, Library
from .._types import BF16, F16, I32

_OPERATOR, _DISPATCH_KEY = "_grouped_mm", "CUDA"
_DTYPES = {torch.float16: F16, torch.bfloat16: BF16}
_ALIGNMENT_BYTES = 16  # PyTorch asks it of the operands' addresses and lines, and pads the output's lines to it.
_ALIGNMENT = _ALIGNMENT_BYTES // 2
_QUEUED, _NOT_FASTER = 1, 2  # As in autotune.h.

_registration: torch.library.Library | None = None
_original: Any = None
_arrays: TorchArrays
_serves_always = False


@dataclass(slots=True)
class _Call:
    """A kind of call that autotune can compute."""

    args: GemmArgs
    shape: Sizes
    strides: Sizes
    least_speed: float
    is_served: bool | None = None  # None while the library has to be asked, which is also how it records the call.


def install() -> None:
    global _registration, _original, _arrays, _serves_always
    mode = os.environ.get("AUTOTUNE_SERVE")
    if mode == "never" or not _has_operator():
        return uninstall()
    _serves_always = mode == "always"
    if _registration is None:
        _arrays = TorchArrays(torch)
        _original = torch.library.get_kernel(f"aten::{_OPERATOR}", _DISPATCH_KEY).call_boxed
        _registration = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            _registration.impl(_OPERATOR, _kernel, _DISPATCH_KEY, with_keyset=True, allow_override=True)  # type: ignore[no-untyped-call]


def uninstall() -> None:
    global _registration
    if _registration is not None:
        _registration._destroy()  # type: ignore[no-untyped-call]
        _registration = None


def _has_operator() -> bool:
    is_cuda = torch.backends.cuda.is_built() and not torch.version.hip  # type: ignore[no-untyped-call]
    return is_cuda and hasattr(torch.library, "get_kernel") and hasattr(torch.ops.aten, _OPERATOR)


def _least_speed(rows_in_group: float) -> float:
    """The share of the baseline's speed above which a kernel beats PyTorch's; benchmarks/peers.py prints both shares.

    The baseline is cuBLAS's batched product with equal groups. PyTorch stays under 0.95 of it while memory-bound.
    With more rows it multiplies whole tiles of 128, of which half a tile for each group is padding.
    """
    return 0.95 if rows_in_group < 128 else max(0.8, 0.97 * rows_in_group / (rows_in_group + 64))


def _has_valid_strides(shape: Sizes, strides: Sizes) -> bool:
    """PyTorch's own rule, so that what it refuses reaches it."""
    if strides[-2] == 1 and strides[-1] >= shape[-2]:
        return strides[-1] % _ALIGNMENT == 0
    return strides[-1] == 1 and strides[-2] >= shape[-1] and strides[-2] % _ALIGNMENT == 0


@lru_cache(maxsize=4096)
def _prepare(generation: int, out_dtype: torch.dtype | None, *facts: Any) -> _Call | None:
    """`facts` are the type, GPU, shape and strides of each of a, b and the offsets. None means PyTorch's to compute."""
    a, b, ends = facts[:4], facts[4:8], facts[8:]
    if a[0] not in _DTYPES or b[0] != a[0] or out_dtype not in (None, a[0]) or ends[0] != torch.int32:
        return None
    if not a[1] == b[1] == ends[1] or len(a[2]) != 2 or len(b[2]) not in (2, 3) or 0 in (*a[2], *b[2]):
        return None
    if not (_has_valid_strides(*a[2:]) and _has_valid_strides(*b[2:])):
        return None
    dtype = _DTYPES[a[0]]
    operands = {"a": (dtype, *a[1:]), "b": (dtype, *b[1:]), "offsets": (I32, *ends[1:])}
    try:
        shapes = _linear.shapes_of(a[2], b[2], None, operands["offsets"], is_gated=False)
        strides = contiguous_strides((*shapes.result[:-1], ceil_div(shapes.n, _ALIGNMENT) * _ALIGNMENT))
        args = _linear.plan(shapes, {**operands, "out": (dtype, a[1], shapes.result, strides)}, None, ()).args
    except ValueError:
        return None
    args.dtype = args.out_dtype = dtype
    rows_in_group = a[2][0] / b[2][0] if len(b[2]) == 3 else 0  # Along K, it pads no rows.
    return _Call(args, shapes.result, strides, _least_speed(rows_in_group), _serves_always or None)


def _grouped_mm(
    keys: torch.DispatchKeySet,
    a: Tensor,
    b: Tensor,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Any:
    generation, library = _library.serving
    if offs is not None and bias is None and library is not None:
        call = _prepare(
            generation,
            out_dtype,
            *(a.dtype, device := a.get_device(), a.shape, a.stride()),
            *(b.dtype, b.get_device(), b.shape, b.stride()),
            *(offs.dtype, offs.get_device(), offs.shape, offs.stride()),
        )
        if call is not None and call.is_served is not False:
            if device != _arrays.current_device():
                with torch.cuda.device(device):
                    return _grouped_mm(keys, a, b, offs, bias, out_dtype)
            if (out := _serve(library, call, a, b, offs, device)) is not None:
                return out
    return _original(keys, a, b, offs, bias, out_dtype)


# Dynamo would otherwise trace the kernel when the operator is called from a frame that it has skipped.
_kernel = torch.compiler.disable(_grouped_mm)  # type: ignore[no-untyped-call]


def _serve(library: Library, call: _Call, a: Tensor, b: Tensor, offs: Tensor, device: int) -> Tensor | None:
    a_at, b_at, ends_at = a.data_ptr(), b.data_ptr(), offs.data_ptr()
    if (a_at | b_at) % _ALIGNMENT_BYTES:
        return None
    out: Tensor = _arrays.new(call.shape, call.strides, a.dtype)
    args, out_at, stream = call.args, out.data_ptr(), _arrays.raw_stream(device)
    try:
        if not call.is_served:
            outcome, speed, is_final = library.grouped_if_faster(args, a_at, b_at, out_at, ends_at, stream)
            if outcome == _QUEUED:
                call.is_served = True
                return out
            # Only now is a kernel compiled. If that fails, a slower one is selected, so its speed is checked too.
            is_promising = outcome == _NOT_FASTER and speed >= call.least_speed
            if not (is_promising and library.selected_speed(args, stream) >= call.least_speed):
                call.is_served = False if is_final else None
                return None
            call.is_served = True
        library.gemm(args, a_at, b_at, out_at, 0, 0, 0, ends_at, 1.0, 0.0, device, stream, _arrays.raw_allocator)
    except (Error, ValueError) as error:
        call.is_served = False
        warnings.warn(f"{error}; leaving this grouped product to PyTorch", stacklevel=1)
        return None
    return out
