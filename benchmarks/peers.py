#!/usr/bin/env python3
"""Times scaled e4m3, int4 and grouped products beside PyTorch, DeepGEMM and Humming, and compares the results.

The rows are tuned first. Then all libraries run in this process, as CUDA graphs of separated calls on operands that
rotate out of L2. A peer that is not installed, fails or gives a wrong result is skipped with a note.
"""

import argparse
import csv
import math
import multiprocessing
import os
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean, median

import peer_products as products
import torch
from models import LAYERS
from peer_products import DEVICE, MODULES, Call, Operands, Prepare, Row
from runs import write_workload
from torch import Tensor

import autotune

NAMES = {"pytorch": "PyTorch", "deepgemm": "DeepGEMM", "humming": "Humming"}
KINDS = {
    "block": {"dtype": "e4m3", "scaling": "block", "weights": ""},
    "row": {"dtype": "e4m3", "scaling": "row", "weights": ""},
    "int4": {"dtype": "bf16", "scaling": "", "weights": "int4"},
    "grouped": {"dtype": "bf16", "scaling": "", "weights": ""},
}
LABELS = [f"{kind}-{size}" for kind in KINDS for size in ("thin", "large")]
ROUTINGS = ("uniform", "skewed")

# The experts, how many of them a token takes, and the hidden and the intermediate size.
MIXTURES = {
    "Mixtral 8x7B": (8, 2, 4096, 14336),
    "Qwen1.5-MoE A2.7B": (60, 4, 2048, 1408),
    "DeepSeek-V2-Lite": (64, 6, 2048, 1408),
    "OLMoE 1B-7B": (64, 8, 2048, 1024),
    "Qwen3 30B-A3B": (128, 8, 2048, 768),
    "Qwen3 235B-A22B": (128, 8, 4096, 1536),
}

ROUNDS = 15
WARM_UP_SECONDS = {"thin": 0.05, "large": 0.8}  # A large product runs at the power limit, which takes time to settle.
ROUND_SECONDS = {"thin": 0.002, "large": 0.01}
MOST_SETS = 64
HOPELESS = 3  # A contestant this many times slower than the best is timed once, since the GPU would cool during it.
CHECKED_ROWS = 48
MOST_ERROR = 0.01
COMPILE_SECONDS = 90


def read_rows(path: Path) -> Iterator[Row]:
    with path.open() as file:
        for each in csv.DictReader(file):
            yield Row(each["label"], int(each["m"]), int(each["n"]), int(each["k"]), int(each["groups"] or 0))


def random_rows(seed: int, count: int) -> Iterator[Row]:
    """Layers of public models, with a log-uniform number of tokens. A label's rows do not depend on the others."""
    layers = [
        each
        for each in LAYERS
        if min(each) >= 1024 and math.prod(each) in range(4 << 20, 128 << 20) and all(size % 128 == 0 for size in each)
    ]
    for label in LABELS:
        chance = random.Random(f"{seed} {label}")
        for _ in range(count):
            least, most = (1, 128) if label.endswith("thin") else (2048, 8192)
            tokens = round(least * (most / least) ** chance.random())
            if label.startswith("grouped"):
                experts, taken, hidden, intermediate = chance.choice(list(MIXTURES.values()))
                n, k = chance.choice([(2 * intermediate, hidden), (hidden, intermediate)])
                yield Row(label, tokens * taken, n, k, experts)
            else:
                yield Row(label, tokens, *chance.choice(layers))


def tune(rows: Sequence[Row], budget: str | None, trials: int | None) -> None:
    lines = [
        dict(label=row.label, m=row.m, n=row.n, k=row.k, groups=row.groups or "", layout="nt", **KINDS[row.kind])
        for row in rows
    ]
    with tempfile.TemporaryDirectory() as folder:
        try:
            autotune.tune(workload=write_workload(Path(folder) / "peers.csv", lines), budget=budget, trials=trials)
        except autotune.TuningError as error:
            print(f"Note: some rows run untuned: {error}")


def compile_peers(forms: Sequence[tuple[Prepare, Row]], jobs: int) -> set[tuple[Prepare, Row]]:
    """Returns those that failed. Each runs in a process of its own, so one that faults or hangs costs only itself."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "autotune"])

    def fails(form: tuple[Prepare, Row]) -> bool:
        process = context.Process(target=products.compile_peer, args=form)
        process.start()
        process.join(COMPILE_SECONDS)
        has_failed = process.exitcode != 0
        process.kill()
        process.join()
        return has_failed

    with ThreadPoolExecutor(jobs) as pool:
        return {form for form, has_failed in zip(forms, pool.map(fails, forms), strict=True) if has_failed}


class Graph:
    """Captures calls that take turns, each followed by an ordinary kernel."""

    def __init__(self, calls: Sequence[Call], turns: int) -> None:
        self.calls, self.count = calls, turns * len(calls)
        self.graph, self.separator = torch.cuda.CUDAGraph(), torch.zeros(1, device=DEVICE)
        self.outputs: dict[int, Tensor] = {}  # Kept, so that the outputs rotate too.
        self.graph.capture_begin()
        try:
            for index in [*range(len(calls))] * turns:
                self.outputs[index] = calls[index].run()
                self.separator.add_(1)
        finally:
            self.graph.capture_end()


def seconds_in_turn(graphs: Sequence[Graph]) -> list[float]:
    """The time of one call in each graph. They are all queued at once, so the GPU never waits for the host."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(len(graphs) + 1)]  # type: ignore[no-untyped-call]
    graphs[-1].graph.replay()
    events[0].record()
    for graph, event in zip(graphs, events[1:], strict=True):
        graph.graph.replay()
        event.record()
    torch.cuda.synchronize()
    return [events[i].elapsed_time(events[i + 1]) / 1e3 / graph.count for i, graph in enumerate(graphs)]


def race(size: str, graphs: dict[Prepare, Graph]) -> dict[Prepare, float]:
    """Each contestant's median over rounds in which they take turns, in rotating order."""
    seconds = {each: seconds_in_turn([graph])[0] for each, graph in graphs.items()}
    racing = [each for each in graphs if seconds[each] < HOPELESS * min(seconds.values())]
    for each in racing:
        turns = max(1, round(ROUND_SECONDS[size] / seconds[each] / graphs[each].count))
        graphs[each] = Graph(graphs[each].calls, turns)
    warm_rounds = math.ceil(WARM_UP_SECONDS[size] / sum(seconds[each] * graphs[each].count for each in racing))
    order = [racing[(turn + i) % len(racing)] for turn in range(warm_rounds + ROUNDS) for i in range(len(racing))]
    samples = defaultdict(list)
    for each, taken in zip(order, seconds_in_turn([graphs[each] for each in order]), strict=True):
        samples[each].append(taken)
    return seconds | {each: median(samples[each][warm_rounds:]) for each in racing}


def measure(row: Row, contestants: Sequence[Prepare], notes: list[str]) -> dict[Prepare, float]:
    first = products.operands_of(row)
    cache_bytes = torch.cuda.get_device_properties(DEVICE).L2_cache_size
    count = min(math.ceil(3 * cache_bytes / first.bytes_touched()), MOST_SETS)
    sets: list[Operands] = [first, *(first.cloned() for _ in range(count - 1))]
    checked = torch.linspace(0, row.m - 1, min(row.m, CHECKED_ROWS), device=DEVICE).round().long()
    expected = products.reference(row, first, checked)
    graphs = {}
    for prepare in contestants:
        try:
            calls = [prepare(row, each) for each in sets]
            calls[0].run()
            graph = Graph(calls, 1)
            graph.graph.replay()
            if prepare is not products.batched:
                places = checked if calls[0].rows is None else calls[0].rows[checked]
                result = graph.outputs[0].reshape(-1, row.n)[places].float()
                error = float(((result - expected).norm(dim=1) / expected.norm(dim=1)).max())
                if not error <= MOST_ERROR:
                    raise ArithmeticError(f"a row of its result has an error of {error:.1e}")
            graphs[prepare] = graph
        except Exception as failure:
            notes.append(f"{prepare.__name__}: {type(failure).__name__}: {' '.join(str(failure).split())[:200]}")
    return race(row.label.partition("-")[2], graphs) if graphs else {}


def compare(rows: Sequence[Row], peers: Sequence[str], failed: set[tuple[Prepare, Row]]) -> bool:
    """Prints the tables, and returns whether autotune computed every row."""
    titles = ["Label", "Problem", "autotune, us", *(f"{NAMES[peer]}, us" for peer in peers), "Ratio"]
    titles += ["autotune and PyTorch over batched", "Notes"]
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|", flush=True)
    ratios: dict[str, list[float]] = defaultdict(list)
    over_pytorch: dict[str, list[float]] = defaultdict(list)
    is_complete = True
    for row in rows:
        forms = [form for peer in peers for form in products.forms_of(peer, row)]
        notes = [f"{form.__name__} failed in a process of its own" for form in forms if (form, row) in failed]
        usable = [form for form in forms if (form, row) not in failed]
        seconds = measure(row, [products.ours, *usable, *[products.batched] * bool(row.groups)], notes)
        ours, batched = seconds.get(products.ours), seconds.get(products.batched)
        theirs = {
            peer: min((seconds[form] for form in products.forms_of(peer, row) if form in seconds), default=None)
            for peer in peers
        }
        best, pytorch = min(filter(None, theirs.values()), default=None), theirs.get("pytorch")
        is_complete &= ours is not None
        for kept, other in ((ratios, best), (over_pytorch, pytorch)):
            if ours and other:
                kept[f"{row.label} {row.routing}".strip()].append(other / ours)
        cells = [row.label, str(row), *(f"{each * 1e6:.1f}" if each else "" for each in (ours, *theirs.values()))]
        cells.append(f"{best / ours:.3f}" if ours and best else "")
        cells.append(", ".join(f"{batched / each:.3f}" if each else "-" for each in (ours, pytorch)) if batched else "")
        print(f"| {' | '.join(cells)} | {'; '.join(notes)} |", flush=True)
        torch.cuda.empty_cache()

    print("\n| Label | Cases | Geometric mean over the fastest peer | Worst | Over PyTorch |\n|---|---|---|---|---|")
    for label, each in ratios.items():
        stock = f"{geometric_mean(over_pytorch[label]):.3f}" if over_pytorch[label] else ""
        print(f"| {label} | {len(each)} | {geometric_mean(each):.3f} | {min(each):.3f} | {stock} |")
    return is_complete


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=Path, default=Path(__file__).with_suffix(".csv"), help="a file of problems")
    parser.add_argument("--seed", type=int, help="draw random problems in place of the file's")
    parser.add_argument("--count", type=int, default=2, help="how many to draw for each label")
    parser.add_argument("--labels", nargs="+", choices=[*KINDS, *LABELS], default=LABELS, metavar="LABEL")
    parser.add_argument("--routings", nargs="+", choices=ROUTINGS, default=ROUTINGS)
    parser.add_argument("--peers", nargs="*", choices=NAMES, default=list(NAMES))
    parser.add_argument("--no-tune", action="store_true", help="use the databases as they are")
    parser.add_argument("--budget", help="for tuning, as in 2m")
    parser.add_argument("--trials", type=int, help="for tuning")
    parser.add_argument(
        "--jobs",
        type=int,
        default=min(len(os.sched_getaffinity(0)), 16),
        help="the processes that compile the peers' kernels beforehand; 0 if those are cached",
    )
    arguments = parser.parse_args()
    drawn = read_rows(arguments.rows) if arguments.seed is None else random_rows(arguments.seed, arguments.count)
    problems = [row for row in drawn if {row.label, row.kind} & set(arguments.labels)]
    if not problems:
        parser.error("no row has one of these labels")
    rows = [row._replace(routing=each) for row in problems for each in (arguments.routings if row.groups else [""])]
    peers = [peer for peer in arguments.peers if find_spec(MODULES[peer])]
    for peer in set(arguments.peers) - set(peers):
        print(f"Note: {NAMES[peer]} is not installed, so it is skipped.")

    # One after the other, since a peer's first call would disturb the tuner's measurements.
    times = [time.monotonic()]
    forms = [
        (form, row) for peer in peers if peer != "pytorch" for row in rows for form in products.forms_of(peer, row)
    ]
    failed = compile_peers(forms, arguments.jobs) if forms and arguments.jobs else set()
    times.append(time.monotonic())
    if not arguments.no_tune:
        tune(problems, arguments.budget, arguments.trials)
    times.append(time.monotonic())

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    torch.manual_seed(0)
    with torch.cuda.stream(torch.cuda.Stream()):  # type: ignore[no-untyped-call]
        is_complete = compare(rows, peers, failed)
    compiling, tuning, timing = times[1] - times[0], times[2] - times[1], time.monotonic() - times[2]
    print(f"\nCompiling the peers took {compiling:.0f} s, tuning {tuning:.0f} s, and timing {timing:.0f} s.")
    if not is_complete:
        raise SystemExit("autotune failed on some rows")


if __name__ == "__main__":
    main()
