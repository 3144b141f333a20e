#!/usr/bin/env python3
"""Prints a workload of seeded random shapes in each regime. docs/performance.md describes the regimes."""

import argparse
import csv
import itertools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import NamedTuple, TypeVar

from models import LAYERS, Layer

T = TypeVar("T")

F16_SHARE = 0.2
# A call then takes under 2 ms on an H100.
MOST_FLOPS = 2 * 8192**3
MOST_ELEMENTS = 600e6


class Shape(NamedTuple):
    m: int
    n: int
    k: int
    layout: str

    @property
    def flops(self) -> int:
        return 2 * self.m * self.n * self.k

    @property
    def elements(self) -> int:
        return self.m * self.k + self.k * self.n + self.m * self.n

    @property
    def row_lengths(self) -> tuple[int, int, int]:
        """Of A, B and C, as they are stored."""
        return self.k if self.layout[0] == "n" else self.m, self.n if self.layout[1] == "n" else self.k, self.n


def forward(layer: Layer, tokens: int) -> Shape:
    return Shape(tokens, layer.outputs, layer.inputs, "nt")


def input_gradient(layer: Layer, tokens: int) -> Shape:
    return Shape(tokens, layer.inputs, layer.outputs, "nn")


def weight_gradient(layer: Layer, tokens: int) -> Shape:
    return Shape(layer.outputs, layer.inputs, tokens, "tn")


class Pass(NamedTuple):
    shape_of: Callable[[Layer, int], Shape]
    least_tokens: int
    most_tokens: int


class Regime(NamedTuple):
    passes: Sequence[Pass]  # The cases take these in turn.
    holds: Callable[[Shape], bool]


def training(least_tokens: int, most_tokens: int) -> list[Pass]:
    return [Pass(each, least_tokens, most_tokens) for each in (forward, input_gradient, weight_gradient)]


def mostly_forward(least_tokens: int, most_tokens: int) -> list[Pass]:
    return [Pass(each, least_tokens, most_tokens) for each in (forward, forward, forward, input_gradient)]


def is_large(shape: Shape) -> bool:
    return min(shape.m, shape.n, shape.k) > 1024 and shape.flops >= 2 * 2048**3


def is_small(shape: Shape) -> bool:
    return all(128 <= size <= 3072 for size in (shape.m, shape.n, shape.k)) and shape.flops <= 2 * 1536**3


ALIGNED_16_BIT = {
    "large": Regime(training(2048, 16384), is_large),
    "prompt": Regime(mostly_forward(100, 2000), lambda s: min(s.n, s.k) >= 1024 and 2**22 <= s.n * s.k <= 2**27),
    "shallow": Regime(
        [Pass(forward, 4096, 32768), Pass(input_gradient, 4096, 32768)] * 2 + [Pass(weight_gradient, 128, 1024)],
        lambda s: 128 <= s.k <= 1024 and 2**25 <= s.m * s.n <= 2**28,
    ),
    "deep": Regime(
        [Pass(weight_gradient, 16384, 524288)] * 3 + [Pass(input_gradient, 128, 1024)],
        lambda s: s.m * s.n <= 2**20 and s.k >= 16 * max(s.m, s.n, 1024),
    ),
    "small": Regime(training(128, 2048), is_small),
    "decode": Regime(mostly_forward(1, 100), lambda s: 2**20 <= s.n * s.k <= 2**27),
}
FP8 = Regime([Pass(forward, 2048, 16384)], is_large)
SPLIT = [Shape(2048, 2048, 2048, "nn"), Shape(4096, 4096, 4096, "nt")]


class Scientific(NamedTuple):
    dtypes: Sequence[str]  # The cases take these in turn.
    math: str
    least_side: int
    most_side: int
    least_batch: int = 1
    most_batch: int = 1
    has_tall_shapes: bool = False


SCIENTIFIC = {
    "f64": Scientific(["f64"], "fma", 256, 4096, has_tall_shapes=True),
    "complex": Scientific(["c64", "c128"], "fma", 256, 4096, has_tall_shapes=True),
    "tiny": Scientific(["f64", "f32", "c128", "c64"], "fma", 2, 16, 50_000, 2_000_000),
    "c64-split": Scientific(["c64"], "split", 2048, 8192),
    "f64-split": Scientific(["f64"], "split", 8192, 16384),
}
MOST_BATCH_ELEMENTS = 150e6


# Of Random's methods, only random() gives the same numbers in every version of Python.
def pick(random: Random, items: Sequence[T]) -> T:
    return items[int(random.random() * len(items))]


def log_uniform(random: Random, low: float, high: float) -> float:
    return low * math.pow(high / low, random.random())


def log_uniform_integer(random: Random, least: int, most: int) -> int:
    return int(log_uniform(random, least, most + 1))


def model_shapes(random: Random, regime: Regime, element_bytes: int) -> Iterator[Shape]:
    """Tokens are drawn before the layer, so that they stay log-uniform wherever some layer fits."""

    def fits(shape: Shape) -> bool:
        is_aligned = all(length * element_bytes % 16 == 0 for length in shape.row_lengths)
        return is_aligned and shape.flops <= MOST_FLOPS and shape.elements <= MOST_ELEMENTS and regime.holds(shape)

    for shape_of, least_tokens, most_tokens in itertools.cycle(regime.passes):
        shapes: list[Shape] = []
        while not shapes:
            tokens = log_uniform_integer(random, least_tokens, most_tokens)
            shapes = [shape for layer in LAYERS if fits(shape := shape_of(layer, tokens))]
        yield pick(random, shapes)


def thin_ragged_shapes(random: Random) -> Iterator[Shape]:
    """The large operand has 20 to 400 MB, and its rows are misaligned. Models' layers rarely are, so sizes are free."""
    for layouts in itertools.cycle([("nn", "nt", "tn", "tt"), ("nt", "nn", "tt", "tn")]):
        for layout, is_a_large in zip(layouts, itertools.cycle([False, True])):
            while True:
                elements = log_uniform(random, 10e6, 200e6)
                k = round(math.sqrt(elements * log_uniform(random, 1 / 8, 8)))
                long, thin = round(elements / k), log_uniform_integer(random, 1, 128)
                shape = Shape(long, thin, k, layout) if is_a_large else Shape(thin, long, k, layout)
                if shape.row_lengths[0 if is_a_large else 1] % 8 != 0:
                    break
            yield shape


def scientific_rows(random: Random, label: str, regime: Scientific) -> Iterator[list[object]]:
    """Sides are log-uniform. A third of the dense shapes are multiples of 64, and a third are tall, if any are."""
    for index, dtype in enumerate(itertools.cycle(regime.dtypes)):
        while True:
            sides = [log_uniform_integer(random, regime.least_side, regime.most_side) for _ in range(3)]
            if index % 3 == 0 and regime.least_side >= 64:
                sides = [side // 64 * 64 for side in sides]
            m, n, k = sides
            shape = Shape(m, n, k, pick(random, ["nn", "nt", "tn", "tt"]))
            batch = log_uniform_integer(random, regime.least_batch, regime.most_batch)
            must_be_tall = regime.has_tall_shapes and index % 3 == 2
            is_tall = max(m, n) >= 6 * min(m, n)
            if (is_tall or not must_be_tall) and (batch == 1 or batch * shape.elements <= MOST_BATCH_ELEMENTS):
                break
        yield [label, dtype, regime.math, *shape, batch, ""]


def scientific(seed: int, count: int) -> Iterator[list[object]]:
    for label, regime in SCIENTIFIC.items():
        cases = math.ceil(count / 3) if regime.math == "split" else count
        yield from itertools.islice(scientific_rows(Random(f"{seed} {label}"), label, regime), cases)


def first_distinct(shapes: Iterator[Shape], count: int) -> list[Shape]:
    found: dict[Shape, None] = {}
    while len(found) < count:
        found[next(shapes)] = None
    return list(found)


def rows(seed: int, count: int) -> Iterator[list[object]]:
    def row(label: str, dtype: str, shape: Shape, f32_math: str = "") -> list[object]:
        return [label, dtype, f32_math, *shape, 1, ""]

    def stream(name: str) -> Random:
        """Each regime has its own, so that a change to one leaves the others' shapes alone."""
        return Random(f"{seed} {name}")

    regimes = {label: model_shapes(stream(label), regime, 2) for label, regime in ALIGNED_16_BIT.items()}
    regimes["thin-ragged"] = thin_ragged_shapes(stream("thin-ragged"))
    for label, shapes in regimes.items():
        types = stream(f"{label} types")
        for shape in first_distinct(shapes, count):
            yield row(label, "f16" if types.random() < F16_SHARE else "bf16", shape)
    for shape in first_distinct(model_shapes(stream("fp8"), FP8, 1), math.ceil(count / 3)):
        yield row("fp8", "e4m3", shape)
    for shape in SPLIT:
        yield row("split", "f32", shape, "split")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["shapes", "scientific"], help="models' regimes, or simulations'")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument(
        "--count", type=int, default=12, help="cases in a regime; a third as many in fp8 and splits (12)"
    )
    arguments = parser.parse_args()
    if not 1 <= arguments.count <= 1000:
        parser.error("--count must be from 1 to 1000")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["label", "dtype", "math", "m", "n", "k", "layout", "batch", "epilogue"])
    writer.writerows((rows if arguments.command == "shapes" else scientific)(arguments.seed, arguments.count))


if __name__ == "__main__":
    main()
