"""Plans the products that have no batches: those with row or block scales, quantized weights, groups or a gate.

Their output is row-major, and the leading axes of `a` count as rows.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ._arrays import Layout, Sizes
from ._geometry import NeedsCopy, ceil_div, contiguous_strides, is_contiguous, require_distinct_elements, storage
from ._native import GemmArgs
from ._staging import Plan
from ._types import F32, I32, SCALE_BLOCK, TYPES
from ._weight import Stored

# As in autotune.h.
_TENSOR, _ROW, _ROW_BLOCKS, _SQUARE_BLOCKS = range(4)
_ALONG_M, _ALONG_K = range(2)

# Where a short axis lets scales fit several scalings, these pairs come first, since they are the ones that are tuned.
_USUAL_SCALINGS = (_TENSOR, _TENSOR), (_ROW, _ROW), (_ROW_BLOCKS, _SQUARE_BLOCKS), (_ROW_BLOCKS, _ROW_BLOCKS)


class Shapes(NamedTuple):
    rows: Sizes  # The axes of `a` that make M.
    n: int
    k: int
    groups: int | None
    along: int
    result: Sizes
    bias: Sizes


class _Scale(NamedTuple):
    scalings: Sequence[int] = (_TENSOR,)  # All that fit its shape, which then mean the same.
    outer_stride: int = 0  # Along M or N.
    k_stride: int = 0
    group_stride: int = 0


def shapes_of(a: Sizes, b: Sizes, weights: Stored | None, offsets: Layout | None, is_gated: bool) -> Shapes:
    a = tuple(a)
    b = (*weights.shape[:-2], weights.shape[-1], weights.shape[-2]) if weights else tuple(b)
    what = f"a of shape {a} and " + (f"a Weight of shape {weights.shape}" if weights else f"b of shape {b}")
    groups, along = None, _ALONG_M
    if offsets:
        if offsets[0] != I32:
            raise TypeError(f"offsets is {TYPES[offsets[0]].name}, but must be i32")
        if len(offsets[2]) != 1 or offsets[2][0] == 0:
            raise ValueError(f"offsets has shape {tuple(offsets[2])}, but must be a vector with each group's end")
        groups = offsets[2][0]
        along = _ALONG_K if len(b) == 2 and not weights else _ALONG_M
        if len(a) != 2 or (along == _ALONG_M and b[:-2] != (groups,)):
            raise ValueError(f"with {groups} offsets, a must be a matrix and b a stack of {groups}, not {what}")
    elif len(b) != 2:
        raise ValueError(
            f"{what} need offsets=: a product with row or block scales, quantized weights or a gate has no batches"
        )
    if not a or a[-1] != b[-2]:
        raise ValueError(f"{what} cannot be multiplied")
    k, n = b[-2:]
    if is_gated and n % 2:
        raise ValueError(f"a gated product needs an even number of columns, not {n}")
    stack = () if groups is None else (groups,)
    result = (*(stack if along == _ALONG_K else ()), *a[:-1], n // 2 if is_gated else n)
    return Shapes(a[:-1], n, k, groups, along, result, (*stack, n))


def plan(shapes: Shapes, operands: Mapping[str, Layout], weights: Stored | None, copyable: Sequence[str]) -> Plan:
    """An operand whose strides the C API cannot describe passes through a contiguous copy."""
    out = operands["out"]
    require_distinct_elements(out)
    copies: dict[str, Layout] = {}
    while True:
        try:
            return Plan(_describe(shapes, {**operands, **copies}, weights), [] if 0 in out[2] else [(0, 0, 0)], copies)
        except NeedsCopy as which:
            name = which.args[0]
            if name not in copyable or name in copies:
                raise ValueError(f"the strides of {name} do not suit this product; pass a contiguous array") from None
            dtype, device, shape, _ = operands[name]
            copies[name] = dtype, device, shape, contiguous_strides(shape)


def _row_stride(name: str, shape: Sizes, strides: Sizes) -> int:
    """The stride of several axes taken as one."""
    axes = [(size, stride) for size, stride in zip(shape, strides, strict=True) if size > 1]
    if 0 not in shape and any(far != size * near for (_, far), (size, near) in zip(axes, axes[1:], strict=False)):
        raise NeedsCopy(name)
    return axes[-1][1] if axes else 0


def _matrix(name: str, layout: Layout, first_axis: int) -> tuple[bool, int]:
    """Whether the axes from `first_axis` on are a transposed matrix, and its leading dimension."""
    shape, strides = layout[2][first_axis:], layout[3][first_axis:]
    rows, columns = math.prod(shape[:-1]), shape[-1]
    row_stride = _row_stride(name, shape[:-1], strides[:-1])
    if columns == 1 and name == "out" and row_stride >= 0:  # `storage` would take the column for one long row.
        return False, row_stride
    found = storage(rows, columns, row_stride, strides[-1])
    if found is None or (first_axis and layout[2][0] > 1 and layout[3][0] < 0):
        raise NeedsCopy(name)
    return found


def _describe(shapes: Shapes, operands: Mapping[str, Layout], weights: Stored | None) -> GemmArgs:
    args = GemmArgs()
    args.m, args.n, args.k = math.prod(shapes.rows), shapes.n, shapes.k
    stacks_b = shapes.groups is not None and shapes.along == _ALONG_M
    stacks_c = shapes.along == _ALONG_K
    b, out = operands["b"], operands["out"]

    is_transposed, args.lda = _matrix("a", operands["a"], 0)
    args.trans_a = int(is_transposed)
    if weights:
        args.set_weights(*weights[1:])
    else:
        is_transposed, args.ldb = _matrix("b", b, stacks_b)
        args.trans_b = int(is_transposed)
        if stacks_b and b[2][0] > 1:
            args.stride_b = b[3][0]
    is_transposed, args.ldc = _matrix("out", out, stacks_c)
    if is_transposed:
        raise NeedsCopy("out")
    if stacks_c and out[2][0] > 1:
        args.stride_c = out[3][0]

    scale_a = _scale_of_a(operands.get("scale_a"), shapes)
    scale_b = _scale_of_b(operands.get("scale_b"), shapes, stacks_b)
    args.scaling_a, args.scaling_b = next(
        (pair for pair in _USUAL_SCALINGS if pair[0] in scale_a.scalings and pair[1] in scale_b.scalings),
        (scale_a.scalings[0], scale_b.scalings[0]),
    )
    args.scale_a_stride_m, args.scale_a_stride_k = scale_a.outer_stride, scale_a.k_stride
    args.scale_b_stride_n, args.scale_b_stride_k = scale_b.outer_stride, scale_b.k_stride
    if shapes.groups is not None:
        if not is_contiguous(*operands["offsets"][2:]):
            raise NeedsCopy("offsets")
        args.set_groups(shapes.along, shapes.groups, scale_b.group_stride)
    return args


def _scalings(outer: int, k: int, counts: Sizes) -> list[int]:
    """The scalings that have these numbers of scales along M or N, and along K."""
    blocks = ceil_div(k, SCALE_BLOCK)
    each_has = (1, 1), (outer, 1), (outer, blocks), (ceil_div(outer, SCALE_BLOCK), blocks)
    return [scaling for scaling, has in enumerate(each_has) if has == counts]


def _scale_axes(name: str, layout: Layout) -> tuple[Sizes, Sizes]:
    dtype, _, shape, strides = layout
    if dtype != F32:
        raise TypeError(f"{name} is {TYPES[dtype].name}, but must be f32")
    strides = tuple(stride if size > 1 else 0 for size, stride in zip(shape, strides, strict=True))
    if any(stride < 0 for stride in strides):
        raise NeedsCopy(name)
    return tuple(shape), strides


def _scale_of_a(layout: Layout | None, shapes: Shapes) -> _Scale:
    if layout is None:
        return _Scale()
    shape, strides = _scale_axes("scale_a", layout)
    rows, m = shapes.rows, math.prod(shapes.rows)
    if math.prod(shape) == 1:
        shape, strides = (1, 1), (0, 0)
    elif shape in (rows, (m,)):
        shape, strides = (m, 1), (_row_stride("scale_a", shape, strides), 0)
    elif shape[:-1] == rows:
        shape, strides = (m, shape[-1]), (_row_stride("scale_a", rows, strides[:-1]), strides[-1])
    if scalings := _scalings(m, shapes.k, shape):
        return _Scale(scalings, *strides)
    blocks = ceil_div(shapes.k, SCALE_BLOCK)
    raise ValueError(
        f"scale_a has shape {tuple(layout[2])}, but must be one f32 value, {(*rows, 1)} or {(*rows, blocks)}"
    )


def _scale_of_b(layout: Layout | None, shapes: Shapes, is_stacked: bool) -> _Scale:
    if layout is None:
        return _Scale()
    shape, strides = _scale_axes("scale_b", layout)
    n, k, stack = shapes.n, shapes.k, shapes.bias[:-1] if is_stacked else ()
    if math.prod(shape) == 1:
        return _Scale(_scalings(n, k, (1, 1)))
    if shape[: len(stack)] == stack and len(shape) <= len(stack) + 2:
        own, own_strides = (1, 1, *shape[len(stack) :]), (0, 0, *strides[len(stack) :])
        # A vector has a scale for each column, and never one for each block of them.
        is_matrix = len(shape) == len(stack) + 2
        if (is_matrix or own[-1] in (1, n)) and (scalings := _scalings(n, k, (own[-1], own[-2]))):
            return _Scale(scalings, own_strides[-1], own_strides[-2], strides[0] if stack else 0)
    blocks = ceil_div(k, SCALE_BLOCK)
    raise ValueError(
        f"scale_b has shape {tuple(layout[2])}, but must be one f32 value, {(*stack, 1, n)}, "
        f"{(*stack, blocks, ceil_div(n, SCALE_BLOCK))} or {(*stack, blocks, n)}"
    )
