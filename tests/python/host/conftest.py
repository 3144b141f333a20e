"""These tests need no GPU. Those that reach the driver get the stand-in, so they share no process with gpu/."""

import ctypes
import os
from pathlib import Path

import pytest

import autotune


class OnGpu:
    """A NumPy array that claims to be on a GPU."""

    def __init__(self, array, device=0):
        self.array, self.device, self.streams = array, device, []

    def __dlpack_device__(self):
        return 2, self.device

    def __dlpack__(self, *, stream, **rest):
        self.streams.append(stream)
        return self.array.__dlpack__(**rest)


@pytest.fixture
def on_gpu():
    return OnGpu


@pytest.fixture
def build():
    if "AUTOTUNE_BUILD" not in os.environ:
        pytest.skip("AUTOTUNE_BUILD must name a build with tests")
    return Path(os.environ["AUTOTUNE_BUILD"])


@pytest.fixture
def stand_in(build, monkeypatch, tmp_path):
    driver = build / "stand-in/libcuda.so.1"
    ctypes.CDLL(driver)
    monkeypatch.setenv("AUTOTUNE_NVRTC", str(driver))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("AUTOTUNE_LOG", "1")


@pytest.fixture
def scripted(build, monkeypatch):
    monkeypatch.setattr(autotune._tuning, "PROGRAM", str(build / "bin/scripted_autotune"))
