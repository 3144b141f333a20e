"""autotune.matmul."""

import math
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeVar, get_args

from . import _library, _linear, _staging
from ._arrays import Array, Arrays, Layout, LazyView, Sizes, Stream, View, address_of, arrays_of, held, is_lazy
from ._geometry import contiguous_strides, extent, is_contiguous, result_shape
from ._native import GemmArgs
from ._types import BF16, E4M3, F16, F32, TYPES, WIDE
from ._weight import Stored, Weight

# The order matches the constants in autotune.h.
Math = Literal["fma", "split", "tf32"]
Activation = Literal[None, "relu", "gelu", "silu", "swiglu", "geglu"]

A = TypeVar("A", bound=Array)

_ABSENT = (0, None)
_GATED = ("swiglu", "geglu")
_CONJUGATED = (3, 2)  # The C API's operation that conjugates too, for each value of a trans field.
_OPERANDS = ("a", "b", "out", "bias", "scale_a", "scale_b", "offsets")


class _Product(NamedTuple):
    args: GemmArgs
    starts: list[Sizes]
    copies: dict[str, Layout]
    shape: Sizes
    strides: Sizes
    dtype: int


def number_of(name: str, value: str | None, choices: Any) -> int:
    if value not in get_args(choices):
        raise ValueError(f"{name} is {value!r}; it must be one of {get_args(choices)}")
    return get_args(choices).index(value)


def _output_type(a: Layout, b: Layout, weights: Stored | None, out: Layout | None, wanted: str | None) -> int:
    if weights:
        if a[0] not in (F16, BF16):
            raise TypeError(f"a is {TYPES[a[0]].name}, but a Weight multiplies f16 or bf16")
    elif a[0] != b[0] or (a[0] > E4M3 and a[0] not in WIDE):
        raise TypeError(
            f"a is {TYPES[a[0]].name} and b is {TYPES[b[0]].name}; both must be f32, f16, bf16, e4m3, f64, c64 or c128"
        )
    usual = BF16 if a[0] == E4M3 else a[0]
    allowed = {TYPES[each].name: each for each in (usual, usual if usual in WIDE else F32)}
    name = TYPES[out[0]].name if out else wanted or TYPES[usual].name
    if wanted not in (None, name):
        raise TypeError(f"out is {name}, but out_dtype is {wanted!r}")
    if name not in allowed:
        raise TypeError(f"{TYPES[a[0]].name} inputs give {' or '.join(map(repr, allowed))}, not {name!r}")
    return allowed[name]


@lru_cache(maxsize=4096)
def _prepare(
    a: Layout,
    b: Layout,
    out: Layout | None,
    bias: Layout | None,
    scale_a: Layout | None,
    scale_b: Layout | None,
    offsets: Layout | None,
    weights: Stored | None,
    out_dtype: str | None,
    method: Math,
    activation: Activation,
    arrays: Arrays,
    kinds: tuple[type, ...],
    may_fold: bool,
    conjugates: tuple[bool, bool] | None,
) -> _Product:
    """All the checks and arithmetic that do not depend on addresses. `kinds` are the classes of the operands."""
    every = zip(_OPERANDS, (a, b, out, bias, scale_a, scale_b, offsets), strict=True)
    given = {name: layout for name, layout in every if layout}
    for name, other in given.items():
        if other[1] != a[1]:
            raise ValueError(f"a is on GPU {a[1]}, but {name} is on GPU {other[1]}")
    dtype = _output_type(a, b, weights, out, out_dtype)
    scales = [each for each in (scale_a, scale_b) if each]
    if scales and a[0] != E4M3:
        raise ValueError(f"scale_a and scale_b are for e4m3 inputs only, not {TYPES[a[0]].name}")
    is_gated = activation in _GATED
    if weights or offsets or is_gated or any(each[0] != F32 or math.prod(each[2]) != 1 for each in scales):
        if a[0] in WIDE:
            raise TypeError(f"a is {TYPES[a[0]].name}; offsets and gated activations need f16, bf16 or e4m3")
        linear = _linear.shapes_of(a[2], b[2], weights, offsets, is_gated)
        shape, bias_shape = linear.result, linear.bias
    else:
        linear, shape, bias_shape = None, result_shape(a[2], b[2]), (b[2][-1] if len(b[2]) > 1 else 1,)
    if out and out[2] != shape:
        raise ValueError(f"out has shape {tuple(out[2])}, but the product has {shape}")
    if bias and (bias[0] != dtype or bias[2] != bias_shape or not is_contiguous(*bias[2:])):
        each_group = f" for each of {bias_shape[0]} groups" if offsets else ""
        raise ValueError(f"bias must be a contiguous vector of {bias_shape[-1]} {TYPES[dtype].name} values{each_group}")

    strides = contiguous_strides(shape)
    out = out or (dtype, a[1], shape, strides)
    copyable = [name for name, kind in zip(_OPERANDS, kinds, strict=True) if arrays.can_copy(kind)]
    if linear:
        args, starts, copies = _linear.plan(linear, {**given, "out": out}, weights, copyable)
    else:
        args, starts, copies = _staging.plan(a, b, out, bias, copyable, may_fold)
    if conjugates:
        args.trans_a = _CONJUGATED[args.trans_a] if conjugates[0] else args.trans_a
        args.trans_b = _CONJUGATED[args.trans_b] if conjugates[1] else args.trans_b
    args.dtype, args.out_dtype = a[0], dtype
    args.math, args.activation = number_of("math", method, Math), number_of("activation", activation, Activation)
    return _Product(args, starts, copies, shape, strides, dtype)


_extent = lru_cache(maxsize=4096)(extent)


def _require_apart(out: View, inputs: dict[str, tuple[int, Layout | None]]) -> None:
    written = _extent(out[1])
    for name, (address, layout) in inputs.items():
        if layout and (read := _extent(layout)) and written:
            if address + read.start < out[0] + written.stop and out[0] + written.start < address + read.stop:
                raise ValueError(f"out lies within the memory that {name} spans")


def matmul(
    a: A,
    b: Array | Weight,
    out: A | None = None,
    *,
    bias: Array | None = None,
    activation: Activation = None,
    alpha: complex = 1.0,
    beta: complex = 0.0,
    math: Math = "fma",
    out_dtype: Literal["f32", "f16", "bf16", "f64", "c64", "c128"] | None = None,
    scale_a: Array | None = None,
    scale_b: Array | None = None,
    offsets: Array | None = None,
    stream: Stream | int | None = None,
) -> A:
    """Queues `out = activation(alpha * a @ b + beta * out + bias)` on the GPU, and returns `out`.

    Shapes broadcast as in numpy.matmul, and a `Weight` stands for its transpose. `math` is what f32, f64 and complex
    inputs permit. The scales are for e4m3, and their shapes give their blocks. `offsets` has each group's cumulative
    end, as in PyTorch's grouped_mm. A gated activation halves the columns: the first half is the gate. The stream is
    the current one of `a`'s library unless `stream` names another. It records no gradient.
    """
    arrays = arrays_of(type(a))
    if stream is None and (now := arrays.current_stream(a)) is not None:
        return _run(arrays, now, a, b, out, bias, scale_a, scale_b, offsets, out_dtype, math, activation, alpha, beta)
    with arrays.using(arrays.device_of(a, "a"), address_of(stream)) as now:
        return _run(arrays, now, a, b, out, bias, scale_a, scale_b, offsets, out_dtype, math, activation, alpha, beta)


def _run(
    arrays: Arrays,
    stream: int,
    a: A,
    b: Array | Weight,
    out: A | None,
    bias: Array | None,
    scale_a: Array | None,
    scale_b: Array | None,
    offsets: Array | None,
    out_dtype: str | None,
    method: Math,
    activation: Activation,
    alpha: complex,
    beta: complex,
) -> A:
    view = arrays.view
    weights = None
    if isinstance(b, Weight):
        b, weights = b._memory, b._stored
    try:
        a_view, b_view, conjugates = view(a, "a", stream), view(b, "b", stream), None
    except LazyView:
        a, is_a_conjugated, alpha = _as_stored(a, alpha)
        b, is_b_conjugated, alpha = _as_stored(b, alpha)
        a_view, b_view, conjugates = view(a, "a", stream), view(b, "b", stream), (is_a_conjugated, is_b_conjugated)
    out_view = None if out is None else view(out, "out", stream, True)
    bias_view = _ABSENT if bias is None else held("bias", view(bias, "bias", stream))
    a_scale = _ABSENT if scale_a is None else held("scale_a", view(scale_a, "scale_a", stream))
    b_scale = _ABSENT if scale_b is None else held("scale_b", view(scale_b, "scale_b", stream))
    ends = _ABSENT if offsets is None else view(offsets, "offsets", stream)
    allocator = arrays.allocator()
    kinds: tuple[type, ...] = (
        type(a),
        type(b),
        type(a if out is None else out),
        type(bias),
        type(scale_a),
        type(scale_b),
        type(offsets),
    )
    args, starts, copies, shape, strides, dtype = _prepare(
        a_view[1],
        b_view[1],
        out_view[1] if out_view else None,
        bias_view[1],
        a_scale[1],
        b_scale[1],
        ends[1],
        weights,
        out_dtype,
        method,
        activation,
        arrays,
        kinds,
        allocator is not None,  # Temporary copies are safe wherever scratch is.
        conjugates,
    )

    if out is not None and out_view:
        _require_apart(
            out_view,
            {"a": a_view, "b": b_view, "bias": bias_view, "scale_a": a_scale, "scale_b": b_scale, "offsets": ends},
        )
        result, address = out, out_view[0]
    elif beta != 0:
        raise ValueError("beta scales what is in out, so it needs out=")
    else:
        result, address = arrays.empty(a, shape, strides, dtype)
    addresses = [a_view[0], b_view[0], address, bias_view[0], a_scale[0], b_scale[0], ends[0]]
    temporaries = {}
    for name, layout in copies.items():
        index = _OPERANDS.index(name)
        temporaries[name], addresses[index] = arrays.empty(a, layout[2], layout[3], layout[0])
        if name != "out" or beta != 0:
            _copy((a, b, result, bias, scale_a, scale_b, offsets)[index], temporaries[name], layout[3])
    a_at, b_at, c_at, bias_at, a_scale_at, b_scale_at, ends_at = addresses
    gemm = _library.current().gemm
    for a_start, b_start, c_start in starts:
        gemm(
            args,
            a_at + a_start,
            b_at + b_start,
            c_at + c_start,
            bias_at,
            a_scale_at,
            b_scale_at,
            ends_at,
            alpha,
            beta,
            a_view[1][1],
            stream,
            allocator,
        )
    if "out" in copies:
        _copy(temporaries["out"], result, strides)
    return result


def _as_stored(factor: Any, alpha: complex) -> tuple[Any, bool, complex]:
    """A view of what is in a factor's memory, whether the product must conjugate that, and the alpha that it needs."""
    if not is_lazy(factor):
        return factor, False, alpha
    if factor.is_neg():
        factor, alpha = factor._neg_view(), -alpha
    return (factor.conj(), True, alpha) if factor.is_conj() else (factor, False, alpha)


def _copy(source: Any, target: Any, strides: Sizes) -> None:
    """Only one index is copied along each axis where the target's stride is 0. The source may lack leading axes."""
    index = tuple(slice(None if stride else 1) for stride in strides)
    target[index] = source[index[len(index) - source.ndim :]]
