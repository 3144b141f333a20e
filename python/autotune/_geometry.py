"""Turns arrays' shapes and strides into the C API's products."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

from ._arrays import Layout, Sizes
from ._native import GemmArgs
from ._types import TYPES

# With fewer rows or columns than this, a product takes about as long as it takes to read the other operand.
EFFICIENT_SIZE = 256


class Axis(NamedTuple):
    """An axis of the product, with each operand's stride along it."""

    size: int
    a: int
    b: int
    c: int


class NeedsCopy(Exception):
    """The C API cannot describe this operand's strides."""


def ceil_div(length: int, size: int) -> int:
    return -(-length // size)


def contiguous_strides(shape: Sizes) -> Sizes:
    return tuple(math.prod(max(size, 1) for size in shape[axis + 1 :]) for axis in range(len(shape)))


def is_contiguous(shape: Sizes, strides: Sizes) -> bool:
    return 0 in shape or all(
        size == 1 or stride == packed
        for size, stride, packed in zip(shape, strides, contiguous_strides(shape), strict=True)
    )


def extent(layout: Layout) -> range:
    """The byte offsets that the array spans, relative to its first element."""
    dtype, _, shape, strides = layout
    if 0 in shape:
        return range(0)
    reaches = [(size - 1) * stride * TYPES[dtype].size for size, stride in zip(shape, strides, strict=True)]
    return range(
        sum(each for each in reaches if each < 0), sum(each for each in reaches if each > 0) + TYPES[dtype].size
    )


def result_shape(a: Sizes, b: Sizes) -> Sizes:
    """The product's shape, by the rules of numpy.matmul."""
    pairs = list(itertools.zip_longest(a[:-2][::-1], b[:-2][::-1], fillvalue=1))[::-1]
    if not a or not b or a[-1] != b[-2:][0] or any(x != y and 1 not in (x, y) for x, y in pairs):
        raise ValueError(f"shapes {tuple(a)} and {tuple(b)} cannot be multiplied")
    return (*(y if x == 1 else x for x, y in pairs), *a[-2:-1], *(b[-1:] if len(b) > 1 else ()))


def storage(rows: int, columns: int, row_stride: int, column_stride: int) -> tuple[bool, int] | None:
    """Whether a matrix is stored transposed, and its leading dimension. A vector is taken as one long line."""
    if rows == 0 or columns == 0:
        return False, 0
    if (columns == 1 and row_stride == 1) or (rows == 1 and (column_stride == 1 or columns == 1)):
        return rows > 1, 0
    if (column_stride == 1 or columns == 1) and rows > 1 and row_stride >= columns:
        return False, row_stride
    if (row_stride == 1 or rows == 1) and columns > 1 and column_stride >= rows:
        return True, column_stride
    return None


def require_distinct_elements(out: Layout) -> None:
    _, _, shape, strides = out
    if 0 in shape:
        return
    reach = 0
    for stride, size in sorted(zip(strides, shape, strict=True)):
        if size > 1 and stride <= reach:
            raise ValueError("out has a negative stride, or elements that share memory")
        reach += (size - 1) * stride


def batch_rank(a: Layout, b: Layout) -> int:
    return max(len(a[2]), len(b[2]), 2) - 2


def batch_strides(layout: Layout, count: int) -> Sizes:
    """The stride is 0 along each batch axis that shares the operand."""
    _, _, shape, strides = layout
    own = [0 if size == 1 else stride for size, stride in zip(shape[:-2], strides[:-2], strict=True)]
    return (*[0] * (count - len(own)), *own)


def _merged(outer: Axis, inner: Axis) -> Axis | None:
    if inner.size == 1:
        return outer
    is_even = all(far == near * inner.size for far, near in zip(outer[1:], inner[1:], strict=True))
    return inner._replace(size=outer.size * inner.size) if is_even else None


def _fold(own: Axis, batches: list[Axis], fits: Callable[[Axis], object]) -> Axis:
    """Lengthens the rows or the columns by the batch axes that continue them, and removes those from `batches`.

    Short rows or columns then trade places with a longer batch axis, so the shared operand is read fewer times.
    """
    for axis in list(batches):
        if (longer := _merged(axis, own)) and fits(longer):
            own = longer
            batches.remove(axis)
    for i, axis in enumerate(batches):
        if own.size < min(axis.size, EFFICIENT_SIZE) and fits(axis):
            batches[i], own = own, axis
    return own


def _batch_axes(a: Layout, b: Layout, c: Layout) -> list[Axis]:
    """The batch axes, merged where possible, from the innermost of C outwards."""
    count = batch_rank(a, b)
    batches: list[Axis] = []
    every = map(Axis, c[2][:count], batch_strides(a, count), batch_strides(b, count), c[3])
    for axis in sorted((each for each in every if each.size > 1), key=lambda each: each.c):
        if batches and (longer := _merged(axis, batches[-1])):
            batches[-1] = longer
        else:
            batches.append(axis)
    return batches


def describe(a: Layout, b: Layout, out: Layout, folds_columns: bool) -> tuple[GemmArgs, list[Sizes]]:
    """The sizes and strides of a product, and where in bytes each call of it starts in the operands.

    Where the strides allow, batches that share B become rows, and batches that share A become columns. A call has one
    batch axis, so where several remain, all but the longest are looped over.
    """
    args = GemmArgs()
    (a_type, _, a_shape, a_strides), (_, _, b_shape, b_strides), (c_type, _, c_shape, c_strides) = a, b, out
    if 0 in c_shape:
        return args, []
    require_distinct_elements(out)
    rows = Axis(a_shape[-2], a_strides[-2], 0, c_strides[batch_rank(a, b)]) if len(a_shape) > 1 else Axis(1, 0, 0, 0)
    columns = Axis(b_shape[-1], 0, b_strides[-1], c_strides[-1]) if len(b_shape) > 1 else Axis(1, 0, 0, 0)
    terms = Axis(a_shape[-1], a_strides[-1], b_strides[-2:][0], 0)

    def storages(rows: Axis, columns: Axis) -> tuple[tuple[bool, int] | None, ...]:
        return (
            storage(rows.size, terms.size, rows.a, terms.a),
            storage(terms.size, columns.size, terms.b, columns.b),
            storage(rows.size, columns.size, rows.c, columns.c),
        )

    if storages(rows, columns)[2] is None:
        raise ValueError("neither the rows nor the columns of out are contiguous")
    batches = _batch_axes(a, b, out)
    rows = _fold(rows, batches, lambda axis: axis.b == 0 and all(storages(axis, columns)))
    if folds_columns and terms.size > 0:
        columns = _fold(columns, batches, lambda axis: axis.a == 0 and all(storages(rows, axis)))
    args.m, args.n, args.k = rows.size, columns.size, terms.size

    a_storage, b_storage, c_storage = storages(rows, columns)
    assert c_storage is not None
    if a_storage is None or any(axis.a < 0 for axis in batches):
        raise NeedsCopy("a")
    if b_storage is None or any(axis.b < 0 for axis in batches):
        raise NeedsCopy("b")
    args.order = int(c_storage[0])
    args.trans_a, args.trans_b = int(a_storage[0] != c_storage[0]), int(b_storage[0] != c_storage[0])
    args.lda, args.ldb, args.ldc = a_storage[1], b_storage[1], c_storage[1]

    batches.sort()
    if batches:
        args.batch, args.stride_a, args.stride_b, args.stride_c = batches.pop()
    in_size, out_size = TYPES[a_type].size, TYPES[c_type].size
    starts: list[Sizes] = [(0, 0, 0)]
    for axis in batches:
        steps = (axis.a * in_size, axis.b * in_size, axis.c * out_size)
        starts = [
            tuple(at + i * step for at, step in zip(start, steps, strict=True))
            for start in starts
            for i in range(axis.size)
        ]
    return args, starts
