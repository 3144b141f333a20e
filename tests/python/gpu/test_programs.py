"""Unchanged programs under `autotune run`, with every product served that can be."""

import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")


def served_calls(*command):
    # XLA would otherwise time cuBLAS against kernels of its own, and might keep those.
    variables = {"AUTOTUNE_SERVE": "always", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    variables["XLA_FLAGS"] = "--xla_gpu_enable_triton_gemm=false"
    words = [sys.executable, "-m", "autotune", "run", "--", *command]
    ended = subprocess.run(words, env={**os.environ, **variables}, capture_output=True, text=True)
    print(ended.stderr)
    assert (ended.returncode, ended.stdout) == (0, "right\n")
    return int(re.search(r"autotune: served (\d+) of", ended.stderr)[1])


@pytest.mark.parametrize("library", ["torch", "cupy", "jax"])
def test_a_script_gets_right_products(library):
    if not find_spec(library):
        pytest.skip(f"{library} is not installed")
    if library == "cupy" and (named := re.search(r"libnvrtc\.so\.(\d+)", os.environ.get("AUTOTUNE_NVRTC", ""))):
        own = import_module("cupy").cuda.runtime.runtimeGetVersion() // 1000
        if int(named[1]) != own:
            pytest.skip("CuPy would compile its own kernels with the NVRTC that autotune loads, of another CUDA")
    assert served_calls(sys.executable, PROGRAMS / "products.py", library) >= 3


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs the CUDA toolkit")
def test_a_c_program_solves_a_system_with_cusolver():
    subprocess.run(["nvcc", PROGRAMS / "solver.c", "-o", "solver", "-lcublas", "-lcusolver", "-lm"], check=True)
    assert served_calls("./solver") >= 2
