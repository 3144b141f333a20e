#!/usr/bin/env python3
"""Measures selection and dispatch, for docs/performance.md. FOLDER keeps finished runs, which are not repeated."""

import math
import os
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from statistics import geometric_mean, median

from runs import PROGRAM, Json, run, run_chosen, write_workload

PROGRAMS = Path(shutil.which(PROGRAM) or PROGRAM).resolve().parent
SEED = 4  # Take a new one once its problems have guided a change to selection.


def random_problems(shipped: set[tuple[int, ...]]) -> list[Json]:
    chance = random.Random(SEED)

    def size(least: int = 1, step: int = 1) -> int:
        return step * round(math.exp(chance.uniform(math.log(least), math.log(16384))) / step)

    rows: list[Json] = []
    while len(rows) < 200:
        is_aligned = len(rows) % 2 == 0
        m, n, k = (size(), size(256, 64), size(256, 64)) if is_aligned else (size(), size(), size())
        kind = {"dtype": chance.choice(["bf16", "f16", "f32"]), "layout": chance.choice(["nn", "nt", "tn", "tt"])}
        if (m, n, k) not in shipped:
            rows.append({"label": "aligned" if is_aligned else "any", "m": m, "n": n, "k": k, "math": "fma", **kind})
    return rows


def untuned(folder: Path) -> None:
    listed = run(folder / "untuned", "shipped", ["db", "list"], has_database=False)["results"]
    rows = random_problems({tuple(each["problem"]["sizes"][name] for name in "mnk") for each in listed})
    workload = ["--workload", write_workload(folder / "problems.csv", rows)]
    # A quick bench times as tuning does, so that the two times of a problem can be compared.
    chosen = run(folder / "untuned", "bench", ["bench", "--quick", *workload], has_database=False)["results"]
    tuned = run(folder / "tuned", "tune", workload)["results"]
    cases = []
    for row, ours, best in zip(rows, chosen, tuned, strict=True):
        if any(each["problem"]["sizes"][name] != row[name] for each in (ours, best) for name in "mnk"):
            raise SystemExit(f"{folder} holds the runs of other problems; name a new folder")
        cases.append({**row, "share": best["seconds"] / ours["seconds"], "ratio": ours["ratio"]})

    for label in ("aligned", "any"):
        half = [case for case in cases if case["label"] == label]
        for key, whose in (("share", "the tuned speed"), ("ratio", "the baseline's")):
            print(f"{label}: {geometric_mean(case[key] for case in half):.3f} of {whose}; the worst five:")
            for case in sorted(half, key=lambda each: each[key])[:5]:
                print("  {value:.3f} {dtype} {m}x{n}x{k} {layout}".format(value=case[key], **case))


def first_call(database: Path, m: int, **variables: str) -> str:
    """The median of new processes, each of which has made its context beforehand."""
    words = [str(PROGRAMS / "host_time"), "--first", str(m)]
    environment = {**os.environ, "AUTOTUNE_DB": str(database), "XDG_CACHE_HOME": str(database.parent), **variables}
    runs = [subprocess.check_output(words, env=environment, text=True).split() for _ in range(5)]
    opening, total = (median(float(each[column]) for each in runs) * 1e3 for column in (0, 1))
    return f"open {opening:.1f} ms, to the first launch {total:.1f} ms (match {runs[0][2]})"


def with_trials(source: Path, path: Path, count: int) -> Path:
    """The same winners, and copies of one trial spread over their problems."""
    shutil.copyfile(source, path)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM trials WHERE id > 1")
        names = [row[1] for row in database.execute("PRAGMA table_info(trials)")][2:]
        database.execute(
            "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < ?) INSERT INTO trials"
            f" SELECT i, 1 + i % (SELECT count(*) FROM problems), {', '.join(names)} FROM n, trials WHERE id = 1",
            [count],
        )
    return path


def host(folder: Path) -> None:
    """Needs the program host_time, which the build makes on request, beside autotune."""
    pack = folder / "pack.db"
    packed = run(folder / "pack", "pack", ["db", "pack", "--gpu", "H100", "--out", pack], has_database=False)
    library = (PROGRAMS / "../lib/libautotune.so").stat().st_size
    print(f"libautotune.so {library / 1e6:.1f} MB, pack {packed['bytes'] / 1e6:.1f} MB, {packed['kernels']} kernels")
    for m in (2048, 700):
        print(f"M = {m}, the pack alone: {first_call(pack, m, AUTOTUNE_NVRTC=os.devnull, AUTOTUNE_SHIPPED='')}")
        print(f"M = {m}, the pack and the shipped databases: {first_call(pack, m, AUTOTUNE_NVRTC=os.devnull)}")
    for count in (10_000, 1_000_000):
        database = with_trials(PROGRAMS / "../lib/autotune/h100.db", folder / "trials.db", count)
        print(f"with {count} trials: {first_call(database, 2048, AUTOTUNE_SHIPPED='')}", flush=True)
        database.unlink()
    subprocess.run([PROGRAMS / "host_time", "--new-lengths"], check=True)
    subprocess.run([PROGRAMS / "host_time"], check=True)


if __name__ == "__main__":
    run_chosen(__doc__, [untuned, host])
