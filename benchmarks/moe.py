#!/usr/bin/env python3
"""Tunes an unchanged Hugging Face Qwen3-MoE, then times it under a CUDA graph with and without `enable`.

The model has the widths of Qwen3 30B-A3B, and random weights. It needs PyTorch and transformers 5.
"""

import argparse
import time
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

import torch
from real_models import ROUND_SECONDS, captured, seconds_of, timed_in_turns
from torch import Tensor

import autotune.torch

DEVICE = "cuda"
QWEN3_MOE = dict(
    hidden_size=2048,
    num_attention_heads=32,
    num_key_value_heads=4,
    head_dim=128,
    moe_intermediate_size=768,
    num_experts=128,
    num_experts_per_tok=8,
    norm_topk_prob=True,
    vocab_size=32000,
    use_cache=False,
)
INPUTS = ((1, 2048), (1, 1), (16, 1), (64, 1))
TUNED_TOKENS = [2**power for power in range(14)]
SWITCHES = autotune.torch.disable, autotune.torch.enable
WARM_UP_SECONDS = 0.8  # Until the clocks have settled at the power limit.
MOST_DIFFERENCE = 0.01


def build(layers: int) -> Any:
    transformers = import_module("transformers")
    config = transformers.Qwen3MoeConfig(**QWEN3_MOE, num_hidden_layers=layers)
    with torch.device(DEVICE):
        model = transformers.AutoModel.from_config(config, dtype=torch.bfloat16, experts_implementation="grouped_mm")
    return model.eval().requires_grad_(False)


def tokens(batch: int, length: int) -> Tensor:
    return torch.randint(QWEN3_MOE["vocab_size"], (batch, length), device=DEVICE)


def hidden_states(model: Any, inputs: Tensor) -> Tensor:
    output: Tensor = model(inputs)[0]
    return output


def tune(model: Any, lengths: Sequence[int], **options: Any) -> None:
    started_at = time.monotonic()
    autotune.torch.enable()
    results = autotune.torch.tune(lambda: [hidden_states(model, tokens(1, each)) for each in lengths], (), **options)
    grouped = [each for each in results if each.operation == "grouped"]
    print(
        f"Tuning {len(results)} products, {len(grouped)} of them grouped, for {len(lengths)} lengths from "
        f"{min(lengths)} to {max(lengths):,} tokens took {time.monotonic() - started_at:.0f} s.\n"
    )
    print("| Grouped product | us | Over cuBLAS's batched product |\n|---|---|---|")
    for each in sorted(grouped, key=lambda each: (each.sizes["n"], each.sizes["m"])):
        sizes = "x".join(str(each.sizes[size]) for size in "mnk")
        print(f"| {sizes} | {each.seconds * 1e6:.1f} | {f'{each.ratio:.3f}' if each.ratio else ''} |")
    print()


def differences(stock: Tensor, ours: Tensor) -> Tensor:
    """For each token."""
    relative: Tensor = (ours.float() - stock.float()).norm(dim=-1) / stock.float().norm(dim=-1)
    return relative


def experts_difference(model: Any, inputs: Tensor) -> float:
    """Of the last layer's experts, on the same inputs. In the whole model, a rounding can reroute a token."""
    experts, seen = model.layers[-1].mlp.experts, []
    with experts.register_forward_pre_hook(lambda module, arguments: seen.append(arguments)):
        model(inputs)
    outputs = []
    for switch in SWITCHES:
        switch()
        outputs.append(experts(*seen[0]))
    return float(differences(*outputs).max())


def compare(model: Any, batch: int, length: int) -> bool:
    """Prints a row, and returns whether the outputs agree."""
    inputs, calls = tokens(batch, length), []
    of_experts = experts_difference(model, inputs)
    for switch in SWITCHES:
        switch()
        calls.append(captured(partial(hidden_states, model, inputs)))
    of_model = float(differences(calls[0](), calls[1]()).median())

    seconds = seconds_of(calls[0], 2)
    seconds_of(calls[0], round((WARM_UP_SECONDS if length > 1 else ROUND_SECONDS) / seconds) + 1)
    cells = timed_in_turns(lambda side: seconds_of(calls[side], max(1, round(ROUND_SECONDS / seconds))))
    print(f"| {batch}x{length} | {cells} | {of_experts:.1e} | {of_model:.1e} |", flush=True)
    return of_experts <= MOST_DIFFERENCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=4)
    parser.add_argument("--tokens", type=int, nargs="+", default=TUNED_TOKENS, help="the lengths to tune")
    parser.add_argument("--no-tune", action="store_true", help="use the databases as they are")
    parser.add_argument("--budget", help="for tuning, as in 2m")
    parser.add_argument("--trials", type=int, help="for tuning")
    arguments = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, {arguments.layers} layers\n")
    torch.manual_seed(0)
    model = build(arguments.layers)
    if not arguments.no_tune:
        tune(model, arguments.tokens, budget=arguments.budget, trials=arguments.trials)
    print("| Input | PyTorch | autotune | Speed-up | Experts' largest difference | Model's median difference |")
    print("|---|---|---|---|---|---|")
    if not all([compare(model, *each) for each in INPUTS]):
        raise SystemExit("the experts' outputs differ")


if __name__ == "__main__":
    main()
