#!/usr/bin/env python3
"""Times unchanged Hugging Face models with and without the drop-in, in one process, and compares their outputs.

The models are built from their configs, with random weights. It needs PyTorch and transformers.
"""

import argparse
import copy
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from statistics import median, quantiles
from typing import Any

import torch
from torch import Tensor, nn

import autotune
import autotune.torch

ROUNDS = 21
ROUND_SECONDS = 0.02
MODES = ("eager", "compiled", "graph")

# Four layers of Llama 3 8B and of Qwen2.5 7B.
LLAMA = dict(hidden_size=4096, intermediate_size=14336, num_attention_heads=32, num_key_value_heads=8)
QWEN = dict(hidden_size=3584, intermediate_size=18944, num_attention_heads=28, num_key_value_heads=4)
DECODER = dict(num_hidden_layers=4, vocab_size=32000, use_cache=False)
DECODER_INPUTS = ((1, 1), (16, 1), (1, 311), (1, 1777))


@dataclass
class Case:
    title: str
    model: nn.Module
    inputs: Tensor
    trains: bool = False
    math: autotune.Math | None = None

    def step(self, model: Callable[[Tensor], Any], parameters: Sequence[Tensor], inputs: Tensor) -> Tensor:
        """The model's output, or in training its gradients."""
        with torch.set_grad_enabled(self.trains):
            outputs = model(inputs)
            output: Tensor = outputs if isinstance(outputs, Tensor) else outputs[0]
            if not self.trains:
                return output
            trained = [each for each in parameters if each.requires_grad]
            gradients = torch.autograd.grad((output - 1).square().mean(), trained)
            return torch.cat([each.flatten() for each in gradients])

    def reference(self) -> Tensor:
        """By stock PyTorch, in a wider type."""
        dtype = torch.float64 if next(self.model.parameters()).dtype == torch.float32 else torch.float32
        wider = copy.deepcopy(self.model).to(dtype)
        inputs = self.inputs.to(dtype) if self.inputs.is_floating_point() else self.inputs
        return self.step(wider, list(wider.parameters()), inputs)


class Lora(nn.Module):
    def __init__(self, base: nn.Linear, rank: int = 16) -> None:
        super().__init__()
        self.base = base
        self.adapter = nn.Sequential(
            nn.Linear(base.in_features, rank, False), nn.Linear(rank, base.out_features, False)
        )

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.base(x) + self.adapter(x)
        return output


def build(name: str, **config: Any) -> nn.Module:
    kind = getattr(import_module("transformers"), name)
    model: nn.Module = kind(kind.config_class(**config))
    return model.bfloat16().eval()


def tokens(batch: int, length: int) -> Tensor:
    return torch.randint(30000, (batch, length))


def decoders(name: str, sizes: dict[str, int]) -> Iterator[Case]:
    model = build(name, **sizes, **DECODER)
    for batch, length in DECODER_INPUTS:
        yield Case(f"{name} {batch}x{length}", model, tokens(batch, length))


def gpt2() -> Iterator[Case]:
    model = build("GPT2LMHeadModel", use_cache=False)
    for batch, length in ((8, 1024), (1, 128)):
        yield Case(f"GPT-2 {batch}x{length}", model, tokens(batch, length))


def bert() -> Iterator[Case]:
    yield Case("BERT with its head 32x128", build("BertForMaskedLM"), tokens(32, 128))


def vit() -> Iterator[Case]:
    yield Case("ViT-B/16, 32 images", build("ViTForImageClassification"), torch.randn(32, 3, 224, 224).bfloat16())


def lora() -> Iterator[Case]:
    model = build("LlamaModel", **LLAMA, **DECODER).requires_grad_(False)
    for name, module in list(model.named_modules()):
        if name.endswith(("q_proj", "v_proj")) and isinstance(module, nn.Linear):
            model.set_submodule(name, Lora(module).bfloat16())
    yield Case("LoRA gradients, Llama layers 4x512", model, tokens(4, 512), trains=True)


def mlp(width: int = 4096) -> Iterator[Case]:
    model = nn.Sequential(*(each for _ in range(3) for each in (nn.Linear(width, width), nn.GELU())))
    yield Case("f32 MLP gradients with split", model, torch.randn(4096, width), trains=True, math="split")


def captured(call: Callable[[], Tensor]) -> Callable[[], Tensor]:
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = call()

    def replay() -> Tensor:
        graph.replay()
        return output

    return replay


def seconds_of(call: Callable[[], Tensor], count: int) -> float:
    torch.cuda.synchronize()
    started_at = time.perf_counter()
    for _ in range(count):
        call()
    torch.cuda.synchronize()
    return (time.perf_counter() - started_at) / count


def timed_in_turns(sample: Callable[[int], float]) -> str:
    """A table's cells for the times of side 0 and side 1, and for the speed-up of side 1."""
    samples: tuple[list[float], list[float]] = [], []
    for turn in range(ROUNDS):
        for side in (turn % 2, 1 - turn % 2):
            samples[side].append(sample(side))
    low, ratio, high = quantiles(stock / ours for stock, ours in zip(*samples, strict=True))
    times = " | ".join(f"{median(each) * 1e6:,.0f} µs" for each in samples)
    return f"{times} | {ratio:.3f} ± {(high - low) / 2:.3f}"


def compare(case: Case, mode: str, reference: Tensor) -> None:
    """Stock PyTorch is side 0. Both sides run the same compiled model, whose products are calls of cuBLAS."""
    torch.compiler.reset()
    model = torch.compile(case.model, dynamic=False) if mode == "compiled" else case.model
    step = partial(case.step, model, list(case.model.parameters()), case.inputs)
    switches = autotune.torch.disable, partial(autotune.torch.enable, case.math)
    calls: list[Callable[[], Tensor]] = []
    errors = []
    for switch in switches:
        switch()
        calls.append(captured(step) if mode == "graph" else step)
        errors.append(float(torch.dist(calls[-1]().to(reference.dtype), reference) / reference.norm()))
    if not errors[1] <= 1.5 * errors[0]:
        raise SystemExit(f"{case.title}, {mode}: autotune's error is {errors[1]:.2e}, and PyTorch's {errors[0]:.2e}")

    count = max(1, round(ROUND_SECONDS / seconds_of(calls[1], 2)))

    def sample(side: int) -> float:
        switches[side]()
        calls[side]()  # Switching rewrites import tables, which leaves the host's caches cold.
        return seconds_of(calls[side], count)

    cells = timed_in_turns(sample)
    autotune.torch.disable()
    print(f"| {case.title} | {mode} | {cells} | {errors[0]:.1e}, {errors[1]:.1e} |", flush=True)


def main() -> None:
    groups: dict[str, Callable[[], Iterator[Case]]] = {
        "llama": partial(decoders, "LlamaModel", LLAMA),
        "qwen": partial(decoders, "Qwen2Model", QWEN),
        **{each.__name__: each for each in (gpt2, bert, vit, lora)},
        "mlp": mlp,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=groups, default=list(groups))
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    arguments = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print("| Model | Mode | PyTorch | autotune | Speed-up | Errors |\n|---|---|---|---|---|---|")
    torch.manual_seed(0)
    for name in arguments.models:
        # Only while they are built, since a default device slows every call of PyTorch.
        with torch.device("cuda"):
            cases = list(groups[name]())
        for case in cases:
            reference = case.reference()
            for mode in arguments.modes:
                compare(case, mode, reference)


if __name__ == "__main__":
    main()
