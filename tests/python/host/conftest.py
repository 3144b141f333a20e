"""These tests need no GPU. Those that reach the driver get the stand-in, so they share no process with gpu/."""

import ctypes
import os
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import autotune
from autotune._types import TYPES


class OnGpu:
    """A NumPy array that claims to be on a GPU."""

    def __init__(self, array, device=0):
        self.array, self.device, self.streams = array, device, []

    def __dlpack_device__(self):
        return 2, self.device

    def __dlpack__(self, *, stream, **rest):
        self.streams.append(stream)
        return self.array.__dlpack__(**rest)


class Emulator:
    """The C API's product for NumPy's types, on the host. It insists on what the library insists on."""

    def __init__(self):
        self.calls = []

    def gemm(self, args, a, b, c, bias, scale_a, scale_b, ends, alpha, beta, device, stream, allocator):
        dtype = np.dtype(TYPES[args.dtype].library_name)

        def elements(address, shape, strides):
            first = np.frombuffer((ctypes.c_char * dtype.itemsize).from_address(address), dtype)
            return as_strided(first, shape, [dtype.itemsize * stride for stride in strides])

        def matrices(address, rows, columns, is_transposed, leading, stride):
            lines, length = (columns, rows) if is_transposed != args.order else (rows, columns)
            leading = leading or length
            assert leading >= length
            assert stride >= 0 or args.batch == 1
            if address == c and args.batch > 1:
                assert stride >= (lines - 1) * leading + length or (args.batch - 1) * stride + length <= leading
            stored = elements(address, (args.batch, lines, length), (stride, leading, 1))
            return stored.mT if is_transposed != args.order else stored

        def factors(address, rows, columns, operation, leading, stride):
            stored = matrices(address, rows, columns, operation in (1, 2), leading, stride)
            return (stored.conj() if operation >= 2 else stored).astype(np.result_type(dtype, np.float32))

        self.calls.append((args.batch, args.m, args.n, args.k))
        out = matrices(c, args.m, args.n, 0, args.ldc, args.stride_c)
        left = factors(a, args.m, args.k, args.trans_a, args.lda, args.stride_a)
        right = factors(b, args.k, args.n, args.trans_b, args.ldb, args.stride_b)
        out[...] = alpha * left @ right + (beta * out if beta else 0) + (elements(bias, [args.n], [1]) if bias else 0)


class HostArrays(autotune._arrays.Arrays):
    """NumPy arrays, allocated and copied as PyTorch's and CuPy's are."""

    def __init__(self):
        self.allocated = []

    def allocator(self):
        return ()

    def device_of(self, array, name):
        return 0

    def view(self, array, name, stream, is_written=False):
        dtype = [each.library_name for each in TYPES].index(array.dtype.name)
        return array.ctypes.data, (dtype, 0, array.shape, tuple(each // array.itemsize for each in array.strides))

    def empty(self, like, shape, strides, dtype):
        self.allocated.append(np.prod([size for size, stride in zip(shape, strides, strict=True) if stride], dtype=int))
        memory = np.full(self.allocated[-1], np.nan, TYPES[dtype].library_name)
        return as_strided(memory, shape, [memory.itemsize * each for each in strides]), memory.ctypes.data

    def can_copy(self, kind):
        return kind is np.ndarray


@pytest.fixture
def emulator(monkeypatch):
    made = Emulator()
    monkeypatch.setattr(autotune._library, "current", lambda: made)
    return made


@pytest.fixture
def host_arrays(monkeypatch):
    made = HostArrays()
    monkeypatch.setattr(autotune._matmul, "arrays_of", lambda kind: made)
    return made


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
