#!/usr/bin/env python3
"""Measures the tuner itself, for docs/performance.md. FOLDER keeps finished runs, which are not repeated."""

import csv
import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, mean, median

from runs import PROGRAM, Json, resident_mib, run, run_chosen, start, write_workload

SUITE = Path(__file__).resolve().parent / "suite.csv"
DEFAULT_TRIALS = 128


def first_of_each_label() -> list[dict[str, str]]:
    firsts: dict[str, dict[str, str]] = {}
    for row in csv.DictReader(SUITE.read_text().splitlines()):
        firsts.setdefault(row["label"], row)
    return list(firsts.values())


def speed(folder: Path) -> None:
    for name in ("bf16", "f32", "suite"):
        if not (folder / name / f"{name}.json").exists():  # A resumed run would not be from an empty cache.
            shutil.rmtree(folder / name, ignore_errors=True)
    for name, words in (("bf16", ["--dtype", "bf16"]), ("f32", [])):
        report = run(folder / name, name, ["--shape", 2048, *words], watch_memory=True)
        print(f"{name} 2048^3, empty cache: {report['wall_seconds']:.1f} s, {report['peak_mib']:.0f} MiB")
    home = folder / "suite"
    print(f"the suite, empty cache: {run(home, 'suite', ['--workload', SUITE])['wall_seconds']:.0f} s")
    seconds = []
    for row in first_of_each_label():
        workload = write_workload(home / "new.csv", [{**row, "n": int(row["n"]) * 3 // 2}])
        seconds.append(run(home, f"new-{row['label']}", ["--workload", workload])["wall_seconds"])
        print(f"a new {row['label']} shape after the suite: {seconds[-1]:.2f} s")
    print(f"median {median(seconds):.2f} s")


def quality(folder: Path) -> None:
    rows = first_of_each_label()
    workload = ["--workload", write_workload(folder / "labels.csv", rows)]
    homes = [folder / f"seed-{seed}" for seed in range(3)]
    for seed, home in enumerate(homes):
        run(home, "tune", [*workload, "--seed", seed])
    # The long search starts with the others' kernels, which draw it towards them, but sees none of their results.
    long = folder / "long"
    for cache in [] if long.exists() else folder.glob("*/autotune"):
        shutil.copytree(cache, long / "autotune", dirs_exist_ok=True)
    run(long, "tune", [*workload, "--seed", len(homes), "--trials", 20 * DEFAULT_TRIALS])

    best, *seeds = (run(home, "bench", ["bench", *workload])["results"] for home in [long, *homes])
    # At the power limit a time depends on the GPU's temperature, which cuBLAS's time in the same run allows for.
    measures: dict[str, Callable[[Json], float]] = {
        "time": lambda case: case["seconds"],
        "time over cuBLAS's": lambda case: 1 / case["ratio"],
    }
    for name, measure in measures.items():
        print(f"{name}, over that of the long search's winner, by seed; then the slowest seed over the fastest")
        excess = [[measure(own) / measure(least) for own, least in zip(cases, best, strict=True)] for cases in seeds]
        table = {row["label"]: [shares[i] for shares in excess] for i, row in enumerate(rows)}
        for label, shares in {**table, "mean": list(map(geometric_mean, excess))}.items():
            print(f"{label:10}", *(f"{share:.3f}" for share in shares), f" {max(shares) / min(shares):.3f}")


def scale(folder: Path) -> None:
    """Needs no GPU if AUTOTUNE names the tests' scripted_autotune."""
    count = 10_000
    rows = [{"dtype": "bf16", "m": 16 * (1 + i % 100), "n": 64 * (1 + i // 100), "k": 1024} for i in range(count)]
    words = ["--workload", write_workload(folder / "rows.csv", rows), "--template", "direct", "--trials", 8]
    shutil.rmtree(folder / "scale", ignore_errors=True)
    started_at = time.monotonic()
    with start(folder / "scale", words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        marks = tuple(f"[{done}/" for done in (1, 100, 1000, count // 2, count - 1))
        for line in process.stderr or []:
            if line.startswith(("Tuning", *marks)):
                print(f"{time.monotonic() - started_at:7.2f} s {resident_mib(process.pid):4.0f} MiB  {line}", end="")
    if process.returncode != 0:
        raise SystemExit(f"it ended with status {process.returncode}")


def replay(folder: Path) -> None:
    """FOLDER holds recorded spaces, and is only read."""
    spaces = sorted(folder.glob("*.csv"))
    for trials in (50, 100, 200):
        scores, seconds = [], []
        for space in spaces:
            for seed in range(20):
                words = [PROGRAM, "replay", str(space), "--trials", str(trials), "--seed", str(seed), "--json"]
                started_at = time.monotonic()
                scores.append(json.loads(subprocess.check_output(words))["score"])
                seconds.append(time.monotonic() - started_at)
        print(f"{trials} trials: {mean(scores):.3f} of the optimum; the longest command took {max(seconds):.2f} s")


if __name__ == "__main__":
    os.environ["AUTOTUNE_SHIPPED"] = ""  # They would give the answers away.
    run_chosen(__doc__, [speed, quality, scale, replay])
