"""A short run of the proof's part for Python."""

import subprocess
import sys
from pathlib import Path

PROOF = Path(__file__).parents[2] / "proof/prove.py"


def prove(*options):
    ended = subprocess.run([sys.executable, PROOF, "--series-calls", "3", *options], capture_output=True, text=True)
    print(ended.stdout, ended.stderr)
    return ended


def test_random_calls_are_right():
    # bf16, by matmul and by PyTorch, plain and grouped.
    assert prove("--processes", "1", "--series", "8", "9", "22", "23").returncode == 0


def test_a_wrong_result_is_noticed():
    ended = prove("--processes", "1", "--series", "8", "9", "--spoil")
    assert ended.returncode == 1
    assert "2 of 2 series failed" in ended.stdout
    assert ended.stdout.count("and not") == 2
