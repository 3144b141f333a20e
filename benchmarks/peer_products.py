"""The operands of the products that peers.py times, and how each library is called on them."""

import json
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import torch
from torch import Tensor

import autotune

DEVICE = "cuda"
BLOCK = 128  # Of scales, for e4m3 and int4, and of the rows to which DeepGEMM pads a group.
BF16, E4M3 = torch.bfloat16, torch.float8_e4m3fn


class Row(NamedTuple):
    label: str  # A kind (block, row, int4 or grouped), then -thin or -large.
    m: int
    n: int
    k: int
    groups: int = 0
    routing: str = ""

    @property
    def kind(self) -> str:
        return self.label.partition("-")[0]

    def __str__(self) -> str:
        return f"{self.m}x{self.n}x{self.k}" + (f", {self.groups} groups, {self.routing}" if self.groups else "")


class Operands(NamedTuple):
    x: Tensor
    weight: Tensor  # (N, K) or (G, N, K). For int4 it is (N, K / 8), as compressed-tensors packs it.
    x_scale: Tensor  # Each of the last three is empty if the product has none.
    weight_scale: Tensor
    ends: Tensor

    def cloned(self) -> "Operands":
        return Operands(*(each.clone() for each in self))

    def expert_of_each_row(self) -> Tensor:
        return torch.searchsorted(self.ends, torch.arange(len(self.x), dtype=torch.int32, device=DEVICE), right=True)

    def counts(self) -> Tensor:
        return self.ends.diff(prepend=self.ends.new_zeros(1))

    def bytes_touched(self) -> int:
        share = float(self.counts().count_nonzero()) / len(self.ends) if len(self.ends) else 1
        return int(self.x.nbytes + share * self.weight.nbytes + len(self.x) * self.weight.shape[-2] * BF16.itemsize)


class Call(NamedTuple):
    run: Callable[[], Tensor]
    rows: Tensor | None = None  # Where each row of the product lies in a padded output.


def ceil_div(length: int, size: int) -> int:
    return -(-length // size)


def routed(row: Row) -> Tensor:
    """Each row picks an expert at random: any as often as another, or if skewed the i-th likeliest 1 / i as often."""
    generator = torch.Generator().manual_seed(row.m + row.groups)
    ranks = torch.randperm(row.groups, generator=generator) + 1.0
    odds = 1 / ranks if row.routing == "skewed" else torch.ones(row.groups)
    experts = torch.multinomial(odds, row.m, replacement=True, generator=generator)
    return experts.bincount(minlength=row.groups).cumsum(0).to(DEVICE, torch.int32)


def operands_of(row: Row) -> Operands:
    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, dtype=BF16, device=DEVICE)

    def factors(*shape: int) -> Tensor:
        """bf16 holds them exactly, since Humming keeps a channel's scale in that type."""
        return (torch.rand(shape, device=DEVICE) + 0.5).to(BF16).float()

    m, n, k, none = row.m, row.n, row.k, torch.empty(0, device=DEVICE)
    if row.kind == "grouped":
        return Operands(normal(m, k), normal(row.groups, n, k), none, none, routed(row))
    if row.kind == "int4":
        packed = torch.randint(256, (n, k // 2), dtype=torch.uint8, device=DEVICE).view(torch.int32)
        return Operands(normal(m, k), packed, none, (factors(n, k // BLOCK) / 64).to(BF16), none)
    x, weight = normal(m, k).to(E4M3), normal(n, k).to(E4M3)
    if row.kind == "row":
        return Operands(x, weight, factors(m, 1), factors(n, 1), none)
    # PyTorch and DeepGEMM both take the activations' scales with M contiguous.
    return Operands(x, weight, factors(ceil_div(k, BLOCK), m).T, factors(ceil_div(n, BLOCK), ceil_div(k, BLOCK)), none)


def reference(row: Row, operands: Operands, rows: Tensor) -> Tensor:
    """Some rows of the product, in f32."""
    x, weight, x_scale, weight_scale, _ = operands

    def spread(scales: Tensor, n: int, outputs: int) -> Tensor:
        inputs = row.k if row.kind == "row" else BLOCK
        return scales.float().repeat_interleave(outputs, 0).repeat_interleave(inputs, 1)[:n, : row.k]

    left = x.float()[rows]
    if row.kind == "grouped":
        experts = operands.expert_of_each_row()[rows].tolist()
        return torch.stack([weight[expert].float() @ each for each, expert in zip(left, experts, strict=True)])
    if row.kind == "int4":
        pairs = weight.view(torch.uint8)
        right = torch.stack([pairs & 15, pairs >> 4], -1).flatten(1).float() - 8
    else:
        left, right = left * spread(x_scale, row.m, 1)[rows], weight.float()
    return left @ (right * spread(weight_scale, row.n, BLOCK if row.kind == "block" else 1)).T


def ours(row: Row, operands: Operands) -> Call:
    x, weight, x_scale, weight_scale, ends = operands
    if row.kind == "grouped":
        return Call(lambda: autotune.matmul(x, weight.mT, offsets=ends))
    if row.kind == "int4":
        stored = autotune.Weight.from_checkpoint("compressed-tensors", weight_packed=weight, weight_scale=weight_scale)
        return Call(lambda: autotune.matmul(x, stored))
    return Call(lambda: autotune.matmul(x, weight.T, scale_a=x_scale, scale_b=weight_scale.T))


def pytorch(row: Row, operands: Operands) -> Call:
    x, weight, x_scale, weight_scale, ends = operands
    if row.kind == "grouped":
        return Call(lambda: torch._grouped_mm(x, weight.mT, ends))
    if row.kind == "int4":
        pairs = weight.view(torch.uint8)
        packed = torch._convert_weight_to_int4pack(pairs << 4 | pairs >> 4, 8)  # It takes the high nibble first.
        scales_and_offsets = torch.stack([weight_scale.T, torch.zeros_like(weight_scale.T)], -1).contiguous()
        return Call(lambda: torch._weight_int4pack_mm(x, packed, BLOCK, scales_and_offsets))
    return Call(lambda: torch._scaled_mm(x, weight.T, x_scale, weight_scale.T, out_dtype=BF16))


def batched(row: Row, operands: Operands) -> Call:
    """The tuner's baseline: cuBLAS's batched product, with the rows shared equally by the groups that have any."""
    count = int(operands.counts().count_nonzero())
    x = torch.randn(count, (row.m + count // 2) // count, row.k, dtype=BF16, device=DEVICE)
    return Call(lambda: torch.bmm(x, operands.weight[:count].mT))


def filling(shape: tuple[int, ...], fill: Callable[[Tensor], object]) -> Callable[[], Tensor]:
    def run() -> Tensor:
        out = torch.empty(shape, dtype=BF16, device=DEVICE)
        fill(out)
        return out

    return run


def padded(operands: Operands, sizes: Tensor) -> tuple[Tensor, Tensor]:
    """x with `sizes` rows for each group, and where its own rows lie. This copy is not timed, in DeepGEMM's favour."""
    gaps = sizes - operands.counts()
    rows = torch.arange(len(operands.x), device=DEVICE) + (gaps.cumsum(0) - gaps)[operands.expert_of_each_row()]
    return operands.x.new_zeros(int(sizes.sum()), operands.x.shape[1]).index_copy_(0, rows, operands.x), rows


def deep_gemm(row: Row, operands: Operands) -> Call:
    library = import_module("deep_gemm")
    x, weight, x_scale, weight_scale, _ = operands
    if row.kind == "grouped":
        x, rows = padded(operands, (operands.counts() + BLOCK - 1) // BLOCK * BLOCK)
        experts = torch.full((len(x),), -1, dtype=torch.int32, device=DEVICE)
        experts[rows] = operands.expert_of_each_row().int()
        grouped = library.m_grouped_bf16_gemm_nt_contiguous
        return Call(filling((len(x), row.n), lambda out: grouped(x, weight, out, experts)), rows)
    # Unless the scales' columns are 16-byte aligned, each call starts by copying them.
    aligned = x_scale.new_empty(x_scale.shape[1], ceil_div(row.m, 4) * 4).T[: row.m].copy_(x_scale)
    left, right = (x, aligned), (weight, weight_scale)
    return Call(filling((row.m, row.n), lambda out: library.fp8_gemm_nt(left, right, out, compiled_dims="nk")))


def deep_gemm_masked(row: Row, operands: Operands) -> Call:
    """Its form for decoding, in which every group has room for as many rows as the largest."""
    masked, counts = import_module("deep_gemm").m_grouped_bf16_gemm_nt_masked, operands.counts()
    room = ceil_div(int(counts.max()), BLOCK) * BLOCK
    x, rows = padded(operands, torch.full_like(counts, room))
    x, mean = x.view(row.groups, room, row.k), ceil_div(row.m, row.groups)
    return Call(filling((row.groups, room, row.n), lambda out: masked(x, operands.weight, out, counts, mean)), rows)


def humming(row: Row, operands: Operands) -> Call:
    x, weight, x_scale, weight_scale, _ = operands
    e4m3: dict[str, Any] = {"dtype": "float8e4m3"}
    weights, inputs = {
        "int4": ({"dtype": "uint4", "group_size": BLOCK}, None),
        "block": ({**e4m3, "group_size": BLOCK, "group_size_n": BLOCK}, {**e4m3, "group_size": BLOCK}),
        "row": ({**e4m3}, {**e4m3}),
    }[row.kind]
    with torch.device(DEVICE):
        layer = import_module("humming.layer").HummingLayer(row.n, row.k, weights, inputs, torch_dtype=BF16)
    layer.load_from_tensors({"weight": weight.view(torch.int32), "weight_scale": weight_scale})
    layer.transform()
    # Left to itself it compiles its kernels for every M, and runs this one.
    choices = import_module("humming.tune").get_heuristics_config(layer.humming_config)
    chosen = json.dumps(next(config for above, most, config in choices if above < row.m <= most))
    scale = x_scale.clone(memory_format=torch.contiguous_format) if inputs else None
    return Call(lambda: layer(x, input_scale=scale, tuning_config=chosen))


Prepare = Callable[[Row, Operands], Call]
MODULES = {"pytorch": "torch", "deepgemm": "deep_gemm", "humming": "humming"}


def forms_of(peer: str, row: Row) -> list[Prepare]:
    """The ways in which a peer can compute the product. The fastest counts."""
    if peer == "deepgemm":
        if row.kind == "grouped":
            return [deep_gemm, deep_gemm_masked] if row.m <= BLOCK * row.groups else [deep_gemm]
        return [deep_gemm] if row.kind == "block" else []
    if peer == "humming":
        return [] if row.kind == "grouped" else [humming]
    return [pytorch]


def compile_peer(prepare: Prepare, row: Row) -> None:
    """Leaves the kernel in the peer's disk cache."""
    prepare(row, operands_of(row)).run()
    torch.cuda.synchronize()
