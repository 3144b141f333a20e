#!/usr/bin/env python3
"""Prints the error and the speed of split math beside cuBLAS's, and then the error of long bf16 sums."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from real_models import seconds_of

import autotune

TYPES = {"f32": torch.float32, "c64": torch.complex64, "f64": torch.float64, "c128": torch.complex128}
SAMPLED_LINES = 64
TIMED_CALLS = 4
LONG_SUMS = ((64, 64, 1 << 22), (4096, 4096, 1 << 18), (4096, 4096, 1 << 15), (16, 4096, 1 << 15))

Size = tuple[int, ...]


def normal(size: Size) -> torch.Tensor:
    return torch.randn(size, dtype=torch.float64, device="cuda")


def positive(size: Size) -> torch.Tensor:
    return torch.rand(size, dtype=torch.float64, device="cuda")


def spread_over(binades: int) -> Callable[[Size], torch.Tensor]:
    return lambda size: normal(size) * torch.exp2(binades * (positive(size) - 0.5))


INPUTS: dict[str, Callable[[Size], torch.Tensor]] = {
    "normal": normal,
    "positive": positive,
    "sparse": lambda size: normal(size) * (positive(size) < 0.02),
    "4 binades": spread_over(4),
    "40 binades": spread_over(40),
}


def matrix(draw: Callable[[Size], torch.Tensor], side: int, dtype: torch.dtype) -> torch.Tensor:
    return (torch.view_as_complex(draw((side, side, 2))) if dtype.is_complex else draw((side, side))).to(dtype)


def extended(tensor: torch.Tensor) -> NDArray[Any]:
    return np.asarray(tensor.cpu().numpy(), np.clongdouble if tensor.is_complex() else np.longdouble)


def errors(a: torch.Tensor, b: torch.Tensor, results: list[torch.Tensor]) -> list[str]:
    """Of a sample of C: the error's norm over C's, and the largest error in roundings of the terms' magnitudes."""
    lines = torch.linspace(0, len(a) - 1, SAMPLED_LINES, device="cuda").long()
    rows, columns = extended(a[lines]), extended(b.T[lines])
    # numpy sums a contiguous axis pairwise, so the reference's own error is about 2^-11 of a rounding in FP64.
    exact = np.array([(row * columns).sum(axis=1) for row in rows])
    rounding = extended(a[lines].abs() @ b[:, lines].abs()) * torch.finfo(a.dtype).eps / 2
    cells = []
    for result in results:
        error = np.abs(extended(result[lines][:, lines]) - exact)
        relative = np.sqrt((error**2).sum() / (np.abs(exact) ** 2).sum())
        cells.append(f"{float(relative):.1e} ({float((error[error != 0] / rounding[error != 0]).max(initial=0)):.1f})")
    return cells


def print_long_sums() -> None:
    """Prints the largest relative error in C's first rows, in units of 2^-24. Inputs of one sign make it largest."""
    print("\n| M x N x K | cuBLAS | autotune |\n|---|---|---|")
    for m, n, k in LONG_SUMS:
        a, b = (torch.rand(size, dtype=torch.bfloat16, device="cuda") for size in ((m, k), (k, n)))
        exact = a[:SAMPLED_LINES].double() @ b.double()
        results = torch.mm(a, b, out_dtype=torch.float32), autotune.matmul(a, b, out_dtype="f32")
        cells = (f"{float((each[:SAMPLED_LINES] / exact - 1).abs().max()) * 2**24:,.0f}" for each in results)
        print(f"| {m} x {n} x {k:,} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=8192, help="M, N and K; small products do not split (8192)")
    parser.add_argument("--dtype", choices=TYPES, nargs="+", default=list(TYPES))
    arguments = parser.parse_args()
    if arguments.size < SAMPLED_LINES:
        parser.error(f"--size must be at least {SAMPLED_LINES}")
    if np.finfo(np.longdouble).nmant < 63:
        parser.error("the reference needs a long double that is wider than a double")
    torch.manual_seed(1)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print("| Type | Inputs | cuBLAS | `split` | `fma` | Speed of `split` |\n|---|---|---|---|---|---|")
    for name in arguments.dtype:
        for kind, draw in INPUTS.items():
            a, b = (matrix(draw, arguments.size, TYPES[name]) for _ in range(2))
            stock, split = partial(torch.matmul, a, b), partial(autotune.matmul, a, b, math="split")
            cells = errors(a, b, [stock(), split(), autotune.matmul(a, b, math="fma")])
            speed = seconds_of(stock, TIMED_CALLS) / seconds_of(split, TIMED_CALLS)
            print("|", " | ".join([name, kind, *cells, f"{speed:.2f}"]), "|", flush=True)
    print_long_sums()


if __name__ == "__main__":
    main()
