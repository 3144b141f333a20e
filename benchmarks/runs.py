"""Runs the program for a benchmark."""

import argparse
import csv
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Event, Thread
from typing import Any

Json = dict[str, Any]
Words = Sequence[object]

PROGRAM = os.environ.get("AUTOTUNE", "autotune")


def resident_mib(session: int) -> float:
    pages = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = path.read_text().rpartition(")")[2].split()
        except OSError:  # It has ended since.
            continue
        pages += int(fields[21]) if int(fields[3]) == session else 0
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def start(home: Path, words: Words, has_database: bool = True, **streams: Any) -> subprocess.Popen[str]:
    """`home` holds the run's database and its compiled kernels."""
    database = str(home / "tuning.db") if has_database else ""
    environment = {**os.environ, "XDG_CACHE_HOME": str(home), "XDG_DATA_HOME": str(home), "AUTOTUNE_DB": database}
    home.mkdir(parents=True, exist_ok=True)
    return subprocess.Popen([PROGRAM, *map(str, words)], env=environment, text=True, start_new_session=True, **streams)


def run(home: Path, name: str, words: Words, watch_memory: bool = False, has_database: bool = True) -> Json:
    """The command's JSON, with its `wall_seconds` and the `peak_mib` of all its processes together."""
    kept = home / f"{name}.json"
    if not kept.exists():
        started_at = time.monotonic()
        process = start(home, [*words, "--json"], has_database, stdout=subprocess.PIPE)
        readings, ended = [0.0], Event()

        def watch() -> None:
            while watch_memory and not ended.wait(0.1):
                readings.append(resident_mib(process.pid))

        Thread(target=watch, daemon=True).start()
        try:
            output = process.communicate()[0]
        finally:
            ended.set()
            process.terminate()
            process.wait()
        if process.returncode != 0:
            raise SystemExit(f"{name} in {home} ended with status {process.returncode}")
        figures = {"wall_seconds": time.monotonic() - started_at, "peak_mib": max(readings)}
        kept.write_text(json.dumps({**json.loads(output), **figures}))
    return dict(json.loads(kept.read_text()))


def write_workload(path: Path, rows: Sequence[Json]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def run_chosen(description: str, choices: Sequence[Callable[[Path], None]]) -> None:
    benchmarks = {each.__name__: each for each in choices}
    parser = argparse.ArgumentParser(description=description, epilog="The variable AUTOTUNE names the program.")
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the tuner is ended too.
    arguments.folder.mkdir(parents=True, exist_ok=True)
    benchmarks[arguments.benchmark](arguments.folder.resolve())
