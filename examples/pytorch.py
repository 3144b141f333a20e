#!/usr/bin/env python3
"""Times models with autotune beside stock PyTorch, in one process, and compares their outputs."""

import argparse
import copy
import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import Any

import torch
from torch import Tensor, nn

import autotune
import autotune.torch

ROUNDS = 21


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU("tanh"), nn.Linear(4 * width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.mix(nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        output: Tensor = x + self.mlp(x)
        return output


class Gpt2(nn.Module):
    def __init__(self, vocabulary: int, width: int = 768) -> None:
        super().__init__()
        self.words = nn.Embedding(vocabulary, width)
        self.places = nn.Parameter(torch.randn(1024, width))
        self.body = nn.Sequential(*(Block(width, 12) for _ in range(12)), nn.LayerNorm(width))
        self.head = nn.Linear(width, vocabulary, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        logits: Tensor = self.head(self.body(self.words(tokens) + self.places))
        return logits


class LlamaLinears(nn.Module):
    """A layer's four products. Each takes a slice of the one before, in place of the attention and the gating."""

    def __init__(self, width: int = 4096, hidden: int = 14336) -> None:
        super().__init__()
        self.sizes = [(width, width + 2 * 1024), (width, width), (width, 2 * hidden), (hidden, width)]
        self.layers = nn.ModuleList(nn.Linear(*each, bias=False) for each in self.sizes)

    def forward(self, x: Tensor) -> Tensor:
        for layer, (inputs, _) in zip(self.layers, self.sizes, strict=True):
            x = layer(x[:, :inputs])
        return x


def captured(call: Callable[[], Any], count: int) -> tuple[Callable[[], None], Any]:
    """A graph of `count` calls, and the last one's output."""
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(count):
            output = call()
    return graph.replay, output


def race(calls: Sequence[Callable[[], Any]], count: int, waits: bool = True) -> list[float]:
    """The median seconds of each call, from rounds of `count` in rotating order. Without `waits`, the host's alone."""
    samples: list[list[float]] = [[] for _ in calls]
    for turn in range(-ROUNDS // 4, ROUNDS):
        for which in ((turn + place) % len(calls) for place in range(len(calls))):
            torch.cuda.synchronize()
            started_at = time.perf_counter()
            for _ in range(count):
                calls[which]()
            if waits:
                torch.cuda.synchronize()
            if turn >= 0:  # The others warm up.
                samples[which].append((time.perf_counter() - started_at) / count)
    return [median(each) for each in samples]


def report(title: str, seconds: Sequence[float], remark: str) -> None:
    stock, ours = seconds
    print(f"{title}: PyTorch {stock * 1e6:.1f} us, autotune {ours * 1e6:.1f} us, {stock / ours:.3f} times; {remark}")


def errors(exact: Sequence[Tensor], *sides: Sequence[Tensor], slack: float = 1.5) -> str:
    """Each side's greatest relative error, in the 2-norm."""
    stock, ours = (
        max(float(torch.dist(each.double(), right) / right.norm()) for each, right in zip(side, exact, strict=True))
        for side in sides
    )
    if not ours <= slack * stock:
        raise SystemExit(f"the outputs differ: autotune is {ours:.2e} from FP64, and PyTorch {stock:.2e}")
    return f"error from FP64 {stock:.2e} and {ours:.2e}"


@torch.no_grad()
def infer(title: str, stock: nn.Module, x: Tensor, calls_per_graph: int) -> None:
    patched = autotune.torch.patch(copy.deepcopy(stock))
    autotune.torch.tune(patched, x)
    replays, outputs = zip(*(captured(partial(model, x), calls_per_graph) for model in (stock, patched)), strict=True)
    seconds = [each / calls_per_graph for each in race(replays, 20)]
    exact = copy.deepcopy(stock).double()(x.double() if x.is_floating_point() else x)
    report(title, seconds, errors([exact], *([each] for each in outputs)))


def gpt2() -> None:
    for vocabulary in (50257, 50304):
        tokens = torch.randint(50257, (2, 1024), device="cuda")
        infer(f"GPT-2 small, {vocabulary} words", Gpt2(vocabulary).cuda().bfloat16(), tokens, 1)


def llama() -> None:
    model = LlamaLinears().cuda().bfloat16()
    for tokens in (1, 16):
        infer(f"Llama-3-8B's linear layers, {tokens} tokens", model, torch.randn(tokens, 4096).cuda().bfloat16(), 10)


def gradients(model: nn.Module, x: Tensor, target: Tensor) -> list[Tensor]:
    model.zero_grad()
    torch.autograd.backward(nn.functional.mse_loss(model(x), target))
    return [each.grad for each in model.parameters() if each.grad is not None]


def mlp(width: int = 4096) -> None:
    stock = nn.Sequential(
        nn.Linear(width, width), nn.GELU(), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width)
    ).cuda()
    patched = autotune.torch.patch(copy.deepcopy(stock), math="split")
    x, target = torch.randn(2, 4096, width, device="cuda")
    autotune.torch.tune(patched, x, backward=True)
    exact = gradients(copy.deepcopy(stock).double(), x.double(), target.double())
    remark = errors(exact, gradients(stock, x, target), gradients(patched, x, target), slack=1)

    def step(model: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        gradients(model, x, target)
        optimizer.step()

    steps = [partial(step, model, torch.optim.SGD(model.parameters(), 0.01)) for model in (stock, patched)]
    report("f32 MLP training step", race(steps, 3), f"gradients' {remark}")


def host() -> None:
    """Rounds are short, so that the stream's queue never fills and makes a call wait."""
    for dtype, m, n, k in (
        (torch.bfloat16, 2048, 2048, 2048),
        (torch.bfloat16, 16, 4096, 4096),
        (torch.float32, 256, 256, 256),
        (torch.float32, 64, 64, 65536),
    ):
        a, b = torch.randn(m, k, device="cuda", dtype=dtype), torch.randn(k, n, device="cuda", dtype=dtype)
        calls = [partial(torch.matmul, a, b), partial(autotune.matmul, a, b)]
        remark = errors([a.double() @ b.double()], *([call()] for call in calls))
        report(f"host time of an eager {dtype} {m}x{n}x{k}", race(calls, 100, waits=False), remark)


if __name__ == "__main__":
    cases: dict[str, Callable[[], None]] = {"gpt2": gpt2, "llama": llama, "mlp": mlp, "host": host}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="?", choices=cases, help="left out: all")
    chosen = parser.parse_args().case
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    torch.manual_seed(0)
    for name in [chosen] if chosen else cases:
        cases[name]()
