import random
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import autotune


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def random_view(chance, shape):
    """Its axes are stored in any order, and some are padded, skip elements or run backwards."""
    order = chance.sample(range(len(shape)), len(shape)) if chance.random() < 0.6 else list(range(len(shape)))
    steps = [chance.choice([1] * 12 + [2, -1]) for _ in shape]
    stored = [shape[axis] * abs(steps[axis]) + chance.choice([0, 0, 3]) for axis in order]
    base = np.random.default_rng(chance.getrandbits(32)).integers(-9, 9, stored).astype(np.float32)
    whole = base.transpose(np.argsort(order).astype(int))
    return base, whole[(*(slice(None, None, step) for step in steps), ...)][(*map(slice, shape), ...)]


def random_operands(chance):
    m, n, k = (chance.choice([1, 2, 3, 5]) for _ in range(3))
    batch = [chance.choice([1, 2, 3]) for _ in range(chance.randrange(4))]
    for matrix in ((m, k), (k, n)):
        own = [chance.choice([size, size, 1]) for size in batch[chance.randrange(len(batch) + 1) :]]
        view = random_view(chance, (k,) if chance.random() < 0.1 else (*own, *matrix))[1]
        yield np.broadcast_to(view, (*batch, *matrix)) if view.ndim > 1 and chance.random() < 0.1 else view


def test_any_views_give_numpys_product_and_nothing_else_changes(emulator, on_gpu):
    chance = random.Random(0)
    served = 0
    for _ in range(4000):
        a, b = random_operands(chance)
        base, out = random_view(chance, np.shape(a @ b))
        before, old = base.copy(), out.copy()
        try:
            autotune.matmul(on_gpu(a), on_gpu(b), on_gpu(out), alpha=2, beta=3)
        except ValueError as error:
            assert "contiguous" in str(error) or "negative stride" in str(error)
            assert not all(each.flags.c_contiguous for each in (a, b, out))
        else:
            served += 1
            np.testing.assert_array_equal(out, 2 * a @ b + 3 * old)
            out[...] = old
        np.testing.assert_array_equal(base, before)
    assert served > 1500


def test_any_views_give_numpys_product_through_temporary_copies(emulator, host_arrays):
    chance = random.Random(1)
    served = 0
    for _ in range(3000):
        a, b = random_operands(chance)
        bias = np.arange(1, 1 + (b.shape[-1] if b.ndim > 1 else 1), dtype=np.float32) if chance.random() < 0.5 else None
        expected = 2 * a @ b + (0 if bias is None else bias if b.ndim > 1 else bias[0])
        np.testing.assert_array_equal(autotune.matmul(a, b, alpha=2, bias=bias), expected)
        base, out = random_view(chance, np.shape(expected))
        before, old = base.copy(), out.copy()
        try:
            autotune.matmul(a, b, out, alpha=2, beta=3, bias=bias)
        except ValueError as error:
            assert "of out are contiguous" in str(error) or "out has a negative stride" in str(error)
        else:
            served += 1
            np.testing.assert_array_equal(out, expected + 3 * old)
            out[...] = old
        np.testing.assert_array_equal(base, before)
    assert served > 1500


@pytest.mark.parametrize(
    ("a", "b", "call", "copied"),
    [
        (zeros(64, 9, 32)[:, -4:], zeros(2000, 32).T, (1, 256, 2000, 32), [64 * 4 * 32]),
        (zeros(3, 8, 4, 32).swapaxes(1, 2), zeros(32, 2000), (1, 96, 2000, 32), [96 * 32]),
        (zeros(64, 32, 4).mT, np.broadcast_to(zeros(32, 2000), (64, 32, 2000)), (1, 256, 2000, 32), [256 * 32]),
        (np.broadcast_to(zeros(4, 32), (64, 4, 32)), zeros(32, 2000), (1, 256, 2000, 32), [256 * 32]),
        (zeros(2000, 512), zeros(64, 512, 4), (1, 2000, 256, 512), [256 * 512, 256 * 2000]),
        (zeros(2000, 32), zeros(64, 32, 1), (1, 2000, 64, 32), []),
        (zeros(64, 2, 4, 512), zeros(2, 512, 600), (2, 256, 600, 512), [512 * 512, 512 * 600]),
        (zeros(8, 1, 4, 512), zeros(6, 512, 5), (1, 32, 30, 512), [30 * 512, 32 * 30]),
        # A copy would take longer than it saves.
        (zeros(4, 1030, 64)[:, :1024], zeros(64, 256), (4, 1024, 256, 64), []),
        (zeros(256, 64), zeros(4, 64, 1024), (4, 256, 1024, 64), []),
        # An operand that must be copied is copied once for all batches.
        (zeros(4, 8, 32), np.broadcast_to(zeros(64, 32)[::2, ::2], (4, 32, 16)), (1, 32, 16, 32), [32 * 16]),
    ],
)
def test_a_batch_that_shares_an_operand_is_one_product(emulator, host_arrays, a, b, call, copied):
    autotune.matmul(a, b, a @ b)
    assert (emulator.calls, host_arrays.allocated) == ([call], copied)


@pytest.mark.parametrize(
    ("a", "b", "call"),
    [
        ((2_000_000, 2, 2), (2_000_000, 2, 2), (2_000_000, 2, 2, 2)),
        ((3, 3), (100_000, 3, 3), (100_000, 3, 3, 3)),
        ((100, 1000, 2, 2), (100, 1000, 2, 2), (100_000, 2, 2, 2)),
    ],
)
def test_a_batch_of_tiny_products_is_one_call_without_copies(emulator, host_arrays, a, b, call):
    a, b = zeros(*a, dtype=float), zeros(*b, dtype=float)
    autotune.matmul(a, b, a @ b)
    assert (emulator.calls, host_arrays.allocated) == ([call], [])


def test_a_copy_takes_the_place_of_hundreds_of_launches(emulator, host_arrays):
    a, b = np.random.default_rng(0).integers(-9, 9, (2, 300, 301, 2, 2)).astype(float)
    a, b = a[:, 1:], b[:, 1:].copy()
    np.testing.assert_array_equal(autotune.matmul(a, b, np.empty_like(b)), a @ b)
    assert (emulator.calls, host_arrays.allocated) == ([(90_000, 2, 2, 2)], [a.size])


def test_a_bias_does_not_keep_columns_from_being_folded(emulator, host_arrays):
    out = autotune.matmul(zeros(600, 512), zeros(16, 512, 2), bias=np.float32([1, 2]))
    assert emulator.calls == [(1, 600, 32, 512)]
    assert (out == [1, 2]).all()


@pytest.mark.parametrize(
    ("a", "b", "calls"),
    [
        (zeros(2, 3, 4, 8), zeros(16, 8).T, [(1, 24, 16, 8)]),
        (zeros(2, 9, 8)[:, -1:], zeros(8, 16), [(1, 2, 16, 8)]),
        (zeros(64, 9, 8)[:, -4:], zeros(8, 16), [(4, 64, 16, 8)]),
        (zeros(16, 8), zeros(64, 8, 1), [(1, 16, 64, 8)]),
        (zeros(2, 3, 8), zeros(8), [(1, 6, 1, 8)]),
        (zeros(2, 3, 4, 8), zeros(2, 3, 8, 5), [(6, 4, 5, 8)]),
        (zeros(2, 4, 3, 8).swapaxes(1, 2), zeros(2, 3, 8, 5), [(3, 4, 5, 8)] * 2),
        (zeros(0, 8), zeros(8, 5), []),
    ],
)
def test_it_makes_as_few_calls_as_it_can(emulator, on_gpu, a, b, calls):
    autotune.matmul(on_gpu(a), on_gpu(b), on_gpu(a @ b))
    assert emulator.calls == calls


SHARED = zeros(8, 4)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"b": zeros(5, 4)}, ValueError, r"shapes \(4, 4\) and \(5, 4\) cannot"),
        ({"a": zeros(2, 4, 4), "b": zeros(3, 4, 4)}, ValueError, "cannot be multiplied"),
        ({"b": zeros(4, 4, dtype=np.float16)}, TypeError, "a is f32 and b is f16"),
        ({"a": zeros(4, 4, dtype=int), "b": zeros(4, 4, dtype=int)}, TypeError, "a is i64"),
        ({"a": zeros(4, 4, dtype=np.complex64)}, TypeError, "a is c64 and b is f32"),
        ({"a": zeros(4, 4, dtype=float), "b": zeros(4, 4, dtype=float)}, TypeError, "f64 inputs give 'f64', not 'f32'"),
        ({**dict.fromkeys(("a", "b", "out"), zeros(4, 4, dtype=float)), "activation": "geglu"}, TypeError, "gated"),
        ({"b": [[1.0]]}, TypeError, "b must be a DLPack array, not list"),
        ({"out": zeros(4, 5)}, ValueError, r"out has shape \(4, 5\)"),
        ({"out": zeros(4, 4, dtype=np.float16)}, TypeError, "f32 inputs give 'f32', not 'f16'"),
        ({"out_dtype": "f16"}, TypeError, "out is f32, but out_dtype"),
        ({"out": None}, TypeError, "out= is needed"),
        ({"out": None, "beta": 1}, ValueError, "needs out="),
        ({"out": np.broadcast_to(zeros(4), (4, 4))}, ValueError, "out is read-only"),
        ({"out": as_strided(zeros(16), (4, 4), (4, 4))}, ValueError, "share memory"),
        ({"a": SHARED[:4], "out": SHARED[3:7]}, ValueError, "memory that a spans"),
        ({"bias": zeros(5)}, ValueError, "vector of 4 f32"),
        ({"bias": zeros(8)[::2]}, ValueError, "contiguous vector"),
        ({"scale_a": zeros(4)}, ValueError, "for e4m3 inputs only"),
        ({"math": "fast"}, ValueError, "math is 'fast'"),
        ({"activation": "tanh"}, ValueError, "activation is 'tanh'"),
    ],
)
def test_a_bad_call_is_refused_by_name(emulator, on_gpu, changes, error, message):
    arguments = {"a": zeros(4, 4), "b": zeros(4, 4), "out": zeros(4, 4), **changes}
    with pytest.raises(error, match=message):
        autotune.matmul(
            **{name: on_gpu(each) if isinstance(each, np.ndarray) else each for name, each in arguments.items()}
        )
    assert emulator.calls == []


def test_all_arrays_must_be_on_one_gpu(emulator, on_gpu):
    with pytest.raises(ValueError, match="a is not on a CUDA GPU"):
        autotune.matmul(zeros(4, 4), zeros(4, 4))
    with pytest.raises(ValueError, match="b is on GPU 1"):
        autotune.matmul(on_gpu(zeros(4, 4)), on_gpu(zeros(4, 4), 1), on_gpu(zeros(4, 4)))


def test_the_stream_must_be_on_the_arrays_gpu(stand_in, on_gpu):
    with pytest.raises(ValueError, match="arrays are on GPU 1, but the stream is on GPU 0"):
        autotune.matmul(*(on_gpu(zeros(4, 4), 1) for _ in range(3)))


def test_an_array_from_before_dlpack_1(emulator, on_gpu):
    class Old(on_gpu):
        def __dlpack__(self, stream=None):
            return self.array.__dlpack__()

    out = zeros(2, 2)
    autotune.matmul(Old(zeros(2, 3) + 1), Old(zeros(3, 2) + 2), Old(out))
    assert (out == 6).all()


def test_each_array_is_made_ready_for_the_stream(emulator, on_gpu):
    arrays = [on_gpu(SHARED[:4]), on_gpu(zeros(4, 4)), on_gpu(SHARED[4:])]
    assert autotune.matmul(*arrays) is arrays[2]
    autotune.matmul(*arrays, stream=0x1234)
    autotune.matmul(*arrays, stream=SimpleNamespace(__cuda_stream__=lambda: (0, 0x5678)))
    autotune.matmul(*arrays, stream=SimpleNamespace(cuda_stream=0x9ABC))  # As in PyTorch 2.9.
    assert [each.streams for each in arrays] == [[1, 0x1234, 0x5678, 0x9ABC]] * 3


def test_the_library_gets_the_problem(stand_in, on_gpu, capfd):
    a, weight, out = zeros(2, 24, 64, dtype=np.float16), zeros(32, 64, dtype=np.float16), zeros(2, 24, 32)
    autotune.matmul(on_gpu(a), on_gpu(weight.T), on_gpu(out), bias=on_gpu(zeros(32)), activation="gelu", beta=1)
    assert (
        "m=48 n=32 k=64 batch=1 dtype=f16 out_dtype=f32 math=fma layout=nt epilogue=bias+gelu reads_c=1"
        in capfd.readouterr().err
    )


@pytest.mark.parametrize(("dtype", "name"), [(np.float64, "f64"), (np.complex64, "c64"), (np.complex128, "c128")])
def test_the_library_gets_wide_types_and_whole_scalars(stand_in, on_gpu, capfd, dtype, name):
    a, b, out = (on_gpu(zeros(4, 4, dtype=dtype)) for _ in range(3))
    # No f32 holds the first two, and the third has no real part. If beta were lost, C would not be read.
    autotune.matmul(a, b, out, beta={"f64": 1e-300, "c128": 1e-300j, "c64": np.complex64(1j)}[name])
    assert f"dtype={name} out_dtype={name} math=fma layout=nn epilogue=none reads_c=1" in capfd.readouterr().err


def test_scratch_comes_from_the_callers_allocator(stand_in, on_gpu, monkeypatch):
    asked, released = [], []
    allocator = (lambda size, stream: asked.append(size) or 1 << 20, released.append)
    monkeypatch.setattr(autotune._arrays.arrays_of(on_gpu), "allocator", lambda: allocator)
    autotune.matmul(on_gpu(zeros(64, 65536)), on_gpu(zeros(65536, 64)), on_gpu(zeros(64, 64)))
    assert released == [1 << 20]
    assert asked[0] >= 2 * 64 * 64 * 4


def test_the_librarys_errors_are_pythons(stand_in, on_gpu):
    arrays = [on_gpu(zeros(4, 4)) for _ in range(3)]
    with pytest.raises(ValueError, match="need f16, bf16 or e4m3"):
        autotune.matmul(*arrays[:2], on_gpu(zeros(4, 2)), activation="swiglu")
    with pytest.raises(ValueError, match="alpha and beta must be real"):
        autotune.matmul(*arrays, alpha=1j)
    autotune.configure("missing.db")
    with pytest.raises(autotune.Error, match=r"missing\.db"):
        autotune.matmul(*arrays)
