"""Chooses which operands of a product pass through a temporary copy, and how each copy is laid out.

An input is copied if the C API cannot describe its strides. Inputs and the output are also copied if that folds a batch
that shares an operand into one product, or merges batch axes that would take many launches, and that saves more time
than the copies take.
"""

import itertools
import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ._arrays import Layout, Sizes
from ._geometry import EFFICIENT_SIZE, NeedsCopy, batch_rank, batch_strides, ceil_div, contiguous_strides, describe
from ._native import GemmArgs
from ._types import C64, C128, F32, F64

# Costs are counted in the time of one 16-bit multiply-add on tensor cores.
_TERM_COSTS = {F32: 4, F64: 8, C64: 16, C128: 32}  # Of a multiply-add. That of f32 is between those of tf32 and fma.
_COPY_COST = 1024  # Of each element.
_LAUNCH_COST = 1 << 31
_TILE = 128
_TINY = 32  # A batch with no side longer than this runs at the speed of memory, so folding it saves nothing.
_FEW_LAUNCHES = 64

_M, _N, _K = -1, -2, -3  # The matrices' axes. Batch axes count from 0.


class Plan(NamedTuple):
    args: GemmArgs
    starts: list[Sizes]  # For each call, the bytes to add to the addresses of a, b and out.
    copies: dict[str, Layout]  # By the operand's name.


def plan(a: Layout, b: Layout, out: Layout, bias: Layout | None, copyable: Sequence[str], may_fold: bool) -> Plan:
    """The fastest way to run a product. Without `may_fold`, it makes only the copies that cannot be avoided."""
    given = {"a": a, "b": b, "out": out}
    count = batch_rank(a, b)
    strides = zip(out[2], batch_strides(a, count), batch_strides(b, count), strict=False)
    is_shared = any(size > 1 and 0 in both for size, *both in strides)
    try:
        direct = Plan(*describe(a, b, out, folds_columns=bias is None), {})
        if not (may_fold and ((is_shared and direct.args.batch > 1) or len(direct.starts) > _FEW_LAUNCHES)):
            return direct
        plans, refused = [direct], None
    except NeedsCopy as which:
        plans, refused, may_fold = [], which.args[0], may_fold and is_shared

    folded = _folded_layouts(a, b, out)
    names = [name for name in given if name in copyable]
    for copy_count in range(1, len(names) + 1):
        if plans and not may_fold:
            break
        for chosen in itertools.combinations(names, copy_count):
            copies = {name: folded[name] for name in chosen}
            # A bias can be repeated to match folded columns only if their order is known, as it is in the copies.
            folds_columns = bias is None or ("bias" in copyable and "b" in copies and "out" in copies)
            with suppress(NeedsCopy):
                args, starts = describe(**(given | copies), folds_columns=folds_columns)
                if bias and args.n != (columns := bias[2][0]):
                    copies["bias"] = (*bias[:2], (args.n // columns, columns), (columns, 1))
                plans.append(Plan(args, starts, copies))
    if not plans:
        name = "b" if refused in copyable else refused
        raise ValueError(f"neither the rows nor the columns of {name} are contiguous; pass a copy")
    return min(plans, key=lambda each: _cost(each, a[0]))


def _cost(plan: Plan, dtype: int) -> int:
    args = plan.args
    short, long = sorted(ceil_div(size, _TILE) * _TILE for size in (args.m, args.n))
    area = short * long if min(args.m, args.n) >= EFFICIENT_SIZE else EFFICIENT_SIZE * long
    product = args.batch * area * args.k * _TERM_COSTS.get(dtype, 1)
    if max(args.m, args.n, args.k) <= _TINY:
        product = args.batch * (args.m * args.k + args.k * args.n + args.m * args.n) * _COPY_COST // 2
    copied = sum(
        math.prod(size for size, stride in zip(shape, strides, strict=True) if stride)
        for _, _, shape, strides in plan.copies.values()
    )
    return len(plan.starts) * (_LAUNCH_COST + product) + _COPY_COST * copied


def _folded_layouts(a: Layout, b: Layout, out: Layout) -> dict[str, Layout]:
    """Layouts in which the batches that share B continue the rows, and those that share A continue the columns."""
    batch = range(batch_rank(a, b))
    a_strides, b_strides = batch_strides(a, len(batch)), batch_strides(b, len(batch))
    m, n = [_M] * (len(a[2]) > 1), [_N] * (len(b[2]) > 1)  # A vector lacks the axis.
    sizes = {**dict(zip([*batch, *m, *n], out[2], strict=True)), _K: a[2][-1]}
    rows = [axis for axis in batch if b_strides[axis] == 0]
    columns = [axis for axis in batch if a_strides[axis] == 0 and axis not in rows]
    others = [axis for axis in batch if axis not in rows + columns]

    def stored(like: Layout, axes: list[int], order: list[int]) -> Layout:
        order = [axis for axis in others + order if axis in axes]
        strides = dict(zip(order, contiguous_strides(tuple(sizes[axis] for axis in order)), strict=True))
        return *like[:2], tuple(sizes[axis] for axis in axes), tuple(strides.get(axis, 0) for axis in axes)

    # A folded axis is never the contiguous one, since its length would set the alignment of every line.
    rows, columns, has_folded_columns = rows + m, columns + n, bool(columns)
    return {
        "a": stored(a, [*batch, _M, _K] if m else [_K], [*rows, _K]),
        "b": stored(b, [*batch, _K, _N] if n else [_K], [*columns, _K] if has_folded_columns else [_K, *columns]),
        "out": stored(out, [*batch, *m, *n], columns + rows if has_folded_columns else rows + columns),
    }
