#!/usr/bin/env python3
"""The proof's part for Python: seeded random calls of autotune.matmul, and of PyTorch under autotune.torch.enable().

Each is checked against FP64 within the bound of docs/accuracy.md, with a poisoned output between guard bands. The
calls of a series share their types, layout and epilogue, and have similar shapes, so that they need few kernels.
"""

import argparse
import math
import mmap
import multiprocessing
import os
import random
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import autotune
import autotune.torch
from autotune.torch import _grouped

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))
import formats  # noqa: E402

F16, BF16, F32, F64, E4M3 = torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.float8_e4m3fn
C64, C128 = torch.complex64, torch.complex128
GUARD_ELEMENTS = 1024
CALLS_AT_ONCE = 25
ACTIVATIONS = {
    None: lambda x: x,
    "relu": functional.relu,
    "gelu": partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
}
STEEPEST_SLOPE = 1.13


class ServedCalls:
    """Counts what autotune computes for PyTorch. The drop-in notes its calls in a file, as for `autotune run`."""

    # The layout of CallLog in runtime/cublas/call_log.hpp. The drop-in ignores a file of another size.
    ROWS, ARGUMENT_BYTES = 32768, 272
    ROW = np.dtype(
        {
            "names": ["fate", "calls"],
            "formats": ["i4", "u8"],
            "offsets": [ARGUMENT_BYTES + 4, ARGUMENT_BYTES + 32],
            "itemsize": ARGUMENT_BYTES + 40,
        }
    )

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()
        self.file.truncate(16 + self.ROWS * self.ROW.itemsize)
        os.environ["AUTOTUNE_CALL_LOG"] = f"/proc/self/fd/{self.file.fileno()}"
        self.memory = mmap.mmap(self.file.fileno(), 0)
        self.grouped_calls = 0
        serve = _grouped._serve

        def counted(*arguments: object) -> Tensor | None:
            out = serve(*arguments)
            self.grouped_calls += out is not None
            return out

        mock.patch.object(_grouped, "_serve", counted).start()

    def count(self) -> int:
        rows = np.frombuffer(self.memory, self.ROW, min(int.from_bytes(self.memory[:8], "little"), self.ROWS), 16)
        return int(rows["calls"][rows["fate"] == 0].sum()) + self.grouped_calls


@dataclass
class Call:
    run: Callable[[], Tensor]
    expected: Tensor
    allowed: Tensor  # Before the rounding to the result's type.
    description: str
    out: Tensor | None = None  # None if PyTorch's function takes no `out`.
    memory: Tensor | None = None  # What `out` lies in.

    def fault(self, result: Tensor, before: Tensor | None) -> str | None:
        expected, info = self.expected, torch.finfo(result.dtype)
        if result.shape != expected.shape:
            return f"the result's shape is {tuple(result.shape)}"
        found = result.to(expected.dtype)
        if expected.is_complex():
            found, expected = torch.view_as_real(found), torch.view_as_real(expected)
        rounding = (expected.abs() + self.allowed + info.smallest_normal) * (info.eps / 2)
        is_right = (found - expected).abs() <= self.allowed + rounding
        if not is_right.all():
            place = tuple((~is_right).nonzero()[0].tolist())
            return f"element {place} is {found[place].item()}, and not {expected[place].item()}"
        if self.out is None or self.memory is None or before is None:
            return None
        self.out.copy_(before.as_strided(self.out.shape, self.out.stride(), self.out.storage_offset()))
        return None if torch.equal(self.memory.view(torch.uint8), before.view(torch.uint8)) else "a guard band changed"


def exact(values: Tensor) -> Tensor:
    return values.to(C128 if values.is_complex() else F64)


def magnitudes(values: Tensor) -> Tensor:
    """Of a complex number, the sum of its parts' magnitudes, which makes the bound up to twice too wide."""
    return values.real.abs() + values.imag.abs() if values.is_complex() else values.abs()


def values(dtype: torch.dtype, *shape: int) -> Tensor:
    """f64 and c128 get 18 bits, so that the reference's sums are exact, and too wide for f32."""
    if dtype == E4M3:
        return formats.e4m3(*shape)
    drawn = torch.randn(shape, dtype=dtype, device="cuda")
    parts = torch.view_as_real(drawn) if dtype.is_complex else drawn
    if parts.dtype == F64:
        parts.mul_(2**15).round_().mul_(2**-15)
    return drawn


class Series:
    def __init__(self, seed: int, number: int) -> None:
        self.random = pick = random.Random(f"{seed} {number}")
        torch.manual_seed(pick.getrandbits(63))
        self.way, self.dtype, self.math, self.form = TOPICS[number % len(TOPICS)]
        self.sizes = [pick.choice((24, 140, 300, 520)) for _ in range(3)]
        is_plain = self.form in ("", "batch", "addmm", "linear")
        self.multiple = pick.choice((1, 8)) if is_plain else 32
        usual_layout = (self.form == "grouped-k", self.form != "grouped-k")
        self.is_transposed = (pick.random() < 0.5, pick.random() < 0.5) if is_plain else usual_layout
        self.offset = pick.randrange(2) if self.multiple == 1 else 0
        self.has_bias, self.has_beta = pick.random() < 0.5, pick.random() < 0.5 and self.form != "gate"
        self.activation = None if self.dtype.is_complex else pick.choice(list(ACTIVATIONS))
        self.out_dtype = BF16 if self.dtype == E4M3 else self.dtype

    def shape(self) -> list[int]:
        """Odd sizes stay odd and aligned ones aligned, since each alignment has kernels of its own."""
        sizes = [size + self.random.randrange(size // 5 + 1) for size in self.sizes]
        m, n, k = (size | 1 if self.multiple == 1 else size + -size % self.multiple for size in sizes)
        return [m if self.is_transposed[0] else sizes[0], n, k]

    def matrix(self, operand: int, *shape: int) -> Tensor:
        stored = (*shape[:-2], shape[-1], shape[-2]) if self.is_transposed[operand] else shape
        matrix = values(self.dtype, math.prod(shape) + self.offset)[self.offset :].view(stored)
        if not self.is_transposed[operand]:
            return matrix
        return matrix.mH if self.dtype.is_complex and self.has_bias else matrix.mT

    def guarded(self, shape: torch.Size, is_read: bool) -> tuple[Tensor, Tensor]:
        """PyTorch's own functions get contiguous rows, since they might otherwise compute into a copy."""
        gap = 16 if self.way == "matmul" else 0
        padded = (*shape[:-1], shape[-1] + gap)
        memory = values(self.out_dtype, math.prod(padded) + 2 * GUARD_ELEMENTS)
        out = memory[GUARD_ELEMENTS:-GUARD_ELEMENTS].view(padded)[..., : shape[-1]]
        return (out if is_read else out.fill_(math.nan)), memory

    def bound(self, k: int) -> float:
        unit = 2**-53 if self.dtype in (F64, C128) else 2**-24
        more = 2**-9 if self.math == "tf32" else 2**-8 if self.dtype == E4M3 else 0
        if self.form in ("gptq", "awq", "compressed-tensors"):
            more = formats.rounding(self.dtype)
        return (16 + 2 * k * (2 if self.dtype.is_complex else 1)) * unit + more

    def operands(self) -> tuple[Tensor, Tensor | autotune.Weight, dict[str, Tensor], Tensor, Tensor, int]:
        """a, b, their scales or offsets, the product, the sum of its terms' magnitudes, and K."""
        m, n, k = self.shape()
        batch = (3,) if self.form == "batch" else ()
        a = self.matrix(0, *batch, m, k)
        b: Tensor | autotune.Weight = self.matrix(1, *((4,) if self.form == "grouped-m" else batch), k, n)
        left, right, extras = exact(a), exact(b), {}
        if self.form in ("gptq", "awq", "compressed-tensors", "mxfp4", "fp8"):
            make = {"mxfp4": formats.mxfp4, "fp8": formats.fp8}.get(self.form)
            layer = make(n, k) if make else formats.int4(self.form, n, k, group=32, scale_dtype=self.dtype)
            named = {"group_size": 32} if make is None else {}
            b, right = autotune.Weight.from_checkpoint(layer.layout, **layer.tensors, **named), layer.values.T
        elif self.dtype == E4M3:
            blocks = {"rows": ((1, k), (k, 1)), "blocks": ((1, 128), (128, 128))}.get(self.form, ((m, k), (k, n)))
            scale_a, scale_b = (
                formats.factors(formats.blocks(rows, block[0]), formats.blocks(columns, block[1]))
                for (rows, columns), block in zip(((m, k), (k, n)), blocks, strict=True)
            )
            left = left * formats.spread(scale_a, (m, k), blocks[0])
            right = right * formats.spread(scale_b, (k, n), blocks[1])
            extras = {"scale_a": scale_a, "scale_b": scale_b}
        multiply = torch.matmul
        if self.form.startswith("grouped"):
            size = m if self.form == "grouped-m" else k
            ends = [*sorted(self.random.randrange(size + 1) // 8 * 8 for _ in range(3)), size]
            extras = {"offsets": torch.tensor(ends, dtype=torch.int32, device="cuda")}
            multiply = partial(grouped_product, ends=ends)
        return a, b, extras, multiply(left, right), multiply(magnitudes(left), magnitudes(right)), k

    def draw(self) -> Call:
        a, b, extras, product, size, k = self.operands()
        description = f"{tuple(a.shape)} in strides {a.stride()} gives {tuple(product.shape)}"
        make = self.matmul_call if self.way == "matmul" else self.torch_call
        call = make(a, b, extras, product, size * self.bound(k), self.bound(k))
        call.description = f"{description}; {call.description}"
        if call.expected.is_complex():
            call.allowed = call.allowed[..., None]
        return call

    def matmul_call(
        self, a: Tensor, b: Tensor, extras: dict[str, Tensor], product: Tensor, error: Tensor, bound: float
    ) -> Call:
        alpha = self.random.choice((1, 0.5, -0.25j if self.dtype.is_complex else -0.25))
        total, error = alpha * product, abs(alpha) * error
        options = {"alpha": alpha, "math": self.math or "fma"}
        if self.has_bias and not self.form.startswith("grouped"):
            extras["bias"] = values(self.out_dtype, product.shape[-1])
            total, error = total + exact(extras["bias"]), error + bound * magnitudes(exact(extras["bias"]))
        if self.form == "gate":
            options["activation"] = "swiglu" if self.activation in (None, "silu") else "geglu"
            (gate, linear), (gate_error, linear_error) = total.chunk(2, -1), error.chunk(2, -1)
            error = STEEPEST_SLOPE * gate_error * (linear.abs() + linear_error) + gate.abs() * linear_error
            total = formats.gated(total, options["activation"])
        out, memory = self.guarded(total.shape, self.has_beta)
        if self.has_beta:
            options["beta"] = -1.5
            total, error = total - 1.5 * exact(out), error + 1.5 * bound * magnitudes(exact(out))
        if self.activation and self.form not in ("gate", "grouped-k"):
            options["activation"] = self.activation
            total, error = ACTIVATIONS[self.activation](total), STEEPEST_SLOPE * error
        run = partial(autotune.matmul, a, b, out, **extras, **options)
        return Call(run, total, error, f"{list(extras)} {options}", out, memory)

    def torch_call(
        self, a: Tensor, b: Tensor, extras: dict[str, Tensor], product: Tensor, error: Tensor, bound: float
    ) -> Call:
        if "offsets" in extras:
            return Call(partial(torch._grouped_mm, a, b, extras["offsets"]), product, error, "grouped_mm")
        if self.form == "linear":
            bias = values(self.dtype, product.shape[-1])
            run = partial(functional.linear, a, b.T, bias)
            return Call(run, product + exact(bias), error + bound * magnitudes(exact(bias)), "linear")
        out, memory = self.guarded(product.shape, self.form == "addmm")
        if self.form == "addmm":
            run = partial(out.addmm_, a, b, beta=-1.5, alpha=0.5)
            product, error = 0.5 * product - 1.5 * exact(out), 0.5 * error + 1.5 * bound * magnitudes(exact(out))
        elif self.dtype == E4M3:
            run = partial(torch._scaled_mm, a, b, *extras.values(), out_dtype=BF16, out=out)
        else:
            run = partial(torch.matmul, a, b, out=out)
        return Call(run, product, error, run.func.__name__, out, memory)


def grouped_product(left: Tensor, right: Tensor, ends: list[int]) -> Tensor:
    parts = [slice(begin, end) for begin, end in zip([0, *ends], ends, strict=False)]
    if right.dim() == 3:
        return torch.cat([left[part] @ matrix for part, matrix in zip(parts, right, strict=True)])
    return torch.stack([left[:, part] @ right[part] for part in parts])


PLAIN = [(F32, None), (F32, "split"), (F32, "tf32"), (F16, None), (BF16, None), (F64, None), (C64, None), (C128, None)]
BY_BOTH = [
    *((dtype, method, "") for dtype, method in PLAIN),
    (BF16, None, "batch"),
    (E4M3, None, "tensor"),
    (E4M3, None, "rows"),
    (BF16, None, "grouped-m"),
    (BF16, None, "grouped-k"),
]
TOPICS = [
    *((way, *topic) for topic in BY_BOTH for way in ("matmul", "torch")),
    *(("torch", dtype, None, form) for dtype, form in ((F16, "linear"), (BF16, "addmm"), (F32, "linear"))),
    *(("matmul", F16, None, form) for form in ("gptq", "awq", "fp8")),
    *(("matmul", BF16, None, form) for form in ("compressed-tensors", "mxfp4", "gate")),
    ("matmul", E4M3, None, "blocks"),
]
served: ServedCalls


def start_worker() -> None:
    global served
    os.environ.update(AUTOTUNE_SERVE="always", AUTOTUNE_BACKGROUND_JOBS="0")
    warnings.filterwarnings("error", ".*leaving this grouped product")
    torch.set_num_threads(1)
    served = ServedCalls()


def check_calls(series: Series, count: int, spoils: bool, tally: Counter[str]) -> str | None:
    """The references are computed while the drop-in is off."""
    autotune.torch.disable()
    calls = [series.draw() for _ in range(count)]
    if series.way == "torch":
        autotune.torch.enable(series.math)
    for call in calls:
        before, served_before = None if call.memory is None else call.memory.clone(), served.count()
        result = call.run()
        if series.way == "torch" and served.count() == served_before:
            tally["declined"] += 1
            continue
        if spoils:
            result[(-1,) * result.dim()] += 50 + result.abs().max()
        if fault := call.fault(result, before):
            return f"call {tally.total() + 1}: {fault}\n  {call.description}"
        tally["checked"] += 1
    return None


def run_series(options: argparse.Namespace, deadline: float, number: int) -> tuple[int, Counter[str], str | None]:
    series, tally, fault = Series(options.seed, number), Counter[str](), None
    try:
        while not fault and (left := options.series_calls - tally.total()) > 0 and time.monotonic() < deadline:
            fault = check_calls(series, min(left, CALLS_AT_ONCE), options.spoil, tally)
    except Exception as error:
        fault = f"after {tally.total()} calls: {error!r}"
    if not fault and tally["declined"] > tally["checked"] == 0:
        fault = "autotune served none of its calls"
    return number, tally, fault


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--series", type=int, nargs="+", default=range(len(TOPICS)), help="only these")
    parser.add_argument("--series-calls", type=int, default=400)
    parser.add_argument("--seconds", type=float, default=math.inf, help="stop after this long")
    parser.add_argument("--processes", type=int, default=4)
    parser.add_argument("--spoil", action="store_true", help="put a fault into every result, to see that it is noticed")
    options = parser.parse_args()
    start, total, failures = time.monotonic(), Counter[str](), 0
    print(f"{'way in':<8}{'type':<21}{'math':<7}{'form':<20}{'calls':>7}{'declined':>10}")
    with multiprocessing.get_context("spawn").Pool(min(options.processes, len(options.series)), start_worker) as pool:
        for number, tally, fault in pool.imap(partial(run_series, options, start + options.seconds), options.series):
            way, dtype, method, form = TOPICS[number % len(TOPICS)]
            print(f"{way:<8}{dtype!s:<21}{method or '':<7}{form:<20}{tally['checked']:>7}{tally['declined']:>10}")
            total += tally
            if fault:
                failures += 1
                print(f"FAILED: {fault}\n  to repeat: prove.py --seed {options.seed} --series {number}")
            sys.stdout.flush()
    print(f"\n{total['checked']} calls checked in {time.monotonic() - start:.0f} s; {total['declined']} declined")
    print(f"{failures} of {len(options.series)} series failed")
    return int(failures > 0 or total["checked"] == 0)


if __name__ == "__main__":
    sys.exit(main())
