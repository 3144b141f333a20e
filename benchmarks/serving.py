#!/usr/bin/env python3
"""Times a new process's first requests to a decoder, with and without autotune. It needs PyTorch."""

import argparse
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import torch
from torch import Tensor, nn

import autotune.torch

# Llama 3 8B's sizes.
WIDTH, HIDDEN, HEAD, KEY_WIDTH, VOCABULARY = 4096, 14336, 128, 1024, 128256
LAYERS, REQUESTS, SHORTEST, LONGEST = 4, 21, 8, 4096
WARM_RUNS = 3


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.RMSNorm(WIDTH)
        self.qkv = nn.ModuleList(nn.Linear(WIDTH, width, bias=False) for width in (WIDTH, KEY_WIDTH, KEY_WIDTH))
        self.mix = nn.Linear(WIDTH, WIDTH, bias=False)
        self.gate, self.up = nn.Linear(WIDTH, HIDDEN, bias=False), nn.Linear(WIDTH, HIDDEN, bias=False)
        self.down = nn.Linear(HIDDEN, WIDTH, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        normal = self.norm(x)
        q, k, v = (layer(normal).unflatten(-1, (-1, HEAD)).transpose(1, 2) for layer in self.qkv)
        with nn.attention.sdpa_kernel(nn.attention.SDPBackend.FLASH_ATTENTION):  # cuDNN's compiles for each length.
            attended = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        normal = self.norm(x)
        output: Tensor = x + self.down(nn.functional.silu(self.gate(normal)) * self.up(normal))
        return output


def cached_kernels() -> int:
    return len(list(Path(os.environ["XDG_CACHE_HOME"]).glob("autotune/nvrtc-*/*")))


@torch.no_grad()
def serve(side: str, seed: int) -> dict[str, float]:
    with torch.device("cuda"):
        torch.set_default_dtype(torch.bfloat16)
        model = nn.Sequential(*(Layer() for _ in range(LAYERS)), nn.Linear(WIDTH, VOCABULARY, bias=False))
        tokens = torch.randn(1, LONGEST, WIDTH)
    chance = random.Random(seed)
    lengths = [round(SHORTEST * math.pow(LONGEST / SHORTEST, chance.random())) for _ in range(REQUESTS)]
    torch.cuda.synchronize()
    started_at = time.perf_counter()
    if side != "stock":
        autotune.torch.enable()
    for length in lengths:
        model(tokens[:, :length])
        torch.cuda.synchronize()
    figures = {"seconds": time.perf_counter() - started_at}
    if side != "cold":
        return figures

    known = -1
    while known != (known := cached_kernels()):  # Until the background has ended.
        time.sleep(2)
    for length in range(LONGEST, 0, -7):  # The longest first, so that PyTorch reuses its memory.
        model(tokens[:, :length])
    return {**figures, "kernels": known, "later_kernels": cached_kernels() - known}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="for the requests' lengths")
    parser.add_argument("--side", choices=["stock", "cold", "warm"], help="serve in this process, and print JSON")
    arguments = parser.parse_args()
    if arguments.side:
        return print(json.dumps(serve(arguments.side, arguments.seed)))

    with tempfile.TemporaryDirectory() as home:

        def run(side: str) -> dict[str, float]:
            words = [sys.executable, __file__, "--seed", str(arguments.seed), "--side", side]
            environment = {**os.environ, "XDG_CACHE_HOME": home, "XDG_DATA_HOME": home}
            figures = dict(json.loads(subprocess.check_output(words, env=environment)))
            print(side, figures, file=sys.stderr)
            return figures

        run("stock")  # The first process reads PyTorch's libraries from disk, which neither side should pay for.
        cold = run("cold")
        pairs = [(run("stock")["seconds"], run("warm")["seconds"]) for _ in range(WARM_RUNS)]
    stock, warm = (median(times) for times in zip(*pairs, strict=True))
    print(f"{REQUESTS} requests: PyTorch {stock:.3f} s, empty cache {cold['seconds']:.3f} s, warm cache {warm:.3f} s")
    print(f"{cold['kernels']} kernels were compiled, and {cold['later_kernels']} more for all other lengths")


if __name__ == "__main__":
    main()
