"""Small whole numbers make every product exact."""

import pytest

import autotune

torch = pytest.importorskip("torch")


def integers(*shape, dtype=torch.float32):
    return torch.randint(-2, 3, shape, device="cuda").to(dtype)


def product(a, b):
    return a.double() @ b.double()


VIEWS = {
    "plain": lambda new: (new(70, 40), new(40, 24)),
    "transposed": lambda new: (new(40, 70).T, new(24, 40).T),
    "sliced": lambda new: (new(80, 50)[3:73, 1:41], new(80, 24)[::2]),
    "heads": lambda new: (new(2, 16, 3, 8).transpose(1, 2), new(2, 16, 3, 8).permute(0, 2, 3, 1)),
    "broadcast": lambda new: (new(1, 256, 8), new(5, 8, 256)),
    "vectors": lambda new: (new(40), new(40)),
    "column": lambda new: (new(3, 70, 40), new(40)),
    "no_terms": lambda new: (new(5, 0), new(0, 7)),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("name", VIEWS)
def test_views_are_taken_without_a_copy(name, dtype, monkeypatch):
    a, b = VIEWS[name](lambda *shape: integers(*shape, dtype=dtype))
    monkeypatch.delattr(autotune._matmul, "_copy")
    assert torch.equal(autotune.matmul(a, b), product(a, b).to(dtype))


def test_other_strides_are_copied():
    a, b = integers(64, 64)[::2, ::2], integers(1, 1).expand(32, 32)
    assert torch.equal(autotune.matmul(a, b), product(a, b).float())


SHARING = {
    "rows": lambda new: (new(16, 9, 64)[:, -4:], new(520, 64).T),
    "columns": lambda new: (new(520, 256), new(16, 256, 4)),
    "outer_axis": lambda new: (new(16, 2, 4, 256), new(2, 256, 520)),
}


@pytest.mark.parametrize("library", ["torch", "cupy"])
@pytest.mark.parametrize("name", SHARING)
def test_a_batch_that_shares_an_operand_is_folded(name, library, monkeypatch, capfd):
    monkeypatch.setenv("AUTOTUNE_LOG", "1")
    a, b = SHARING[name](integers)
    bias, out = integers(b.shape[-1]), integers(*product(a, b).shape)
    expected = (product(a, b) - out + bias).float()
    a, b, bias, written = map(pytest.importorskip(library).from_dlpack, (a, b, bias, out))
    autotune.matmul(a, b, written, bias=bias, beta=-1)
    assert torch.equal(out, expected)
    assert f"batch={2 if name == 'outer_axis' else 1} " in capfd.readouterr().err


def test_the_epilogue_goes_into_a_transposed_out():
    a, b, bias, out = integers(70, 40), integers(40, 24), integers(24), integers(24, 70).T
    expected = (2 * product(a, b) - out + bias).relu()
    assert autotune.matmul(a, b, out, bias=bias, activation="relu", alpha=2, beta=-1) is out
    assert torch.equal(out, expected.float())


WIDE = pytest.mark.parametrize("dtype", [torch.float64, torch.complex64, torch.complex128], ids=str)


def wide_integers(dtype, *shape):
    return (integers(*shape) + (1j * integers(*shape) if dtype.is_complex else 0)).to(dtype)


@WIDE
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_wide_types_take_scalars_of_their_own_precision(library, dtype):
    alpha = 1 + (2**-10 if dtype == torch.complex64 else 2**-30)
    alpha, beta = (alpha + 2j, alpha * 1j) if dtype.is_complex else (alpha, -alpha)
    a, b, out, bias = (wide_integers(dtype, *shape) for shape in ((70, 40), (40, 24), (70, 24), (24,)))
    expected = alpha * (a @ b) + beta * out + bias
    a, b, written, bias = map(pytest.importorskip(library).from_dlpack, (a, b, out, bias))
    autotune.matmul(a, b, written, bias=bias, alpha=alpha, beta=beta)
    assert torch.equal(out, expected)


@WIDE
def test_lazily_conjugated_and_negated_factors_need_no_copy(dtype, monkeypatch):
    a, b = wide_integers(dtype, 40, 40), wide_integers(dtype, 40, 40)
    monkeypatch.delattr(autotune._matmul, "_copy")
    for left, right in [(a.conj(), b), (a, b.mH), (a.mH, b.conj()), (a._neg_view(), b.mH)]:
        assert torch.equal(autotune.matmul(left, right), left @ right)
        assert torch.equal(autotune.matmul(left, right, torch.empty_like(a).T), left @ right)


def test_the_marks_of_a_tensor_beside_a_cupy_array_are_not_lost():
    a, b = wide_integers(torch.complex64, 8, 8), wide_integers(torch.complex64, 8, 8).mH._neg_view()
    assert torch.equal(torch.from_dlpack(autotune.matmul(pytest.importorskip("cupy").from_dlpack(a), b)), a @ b)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex64], ids=str)
def test_millions_of_tiny_products(dtype):
    a, b = wide_integers(dtype, 2_000_000, 3, 2), wide_integers(dtype, 2_000_000, 2, 3)
    for left in (a, a[0]):
        assert torch.equal(autotune.matmul(left, b.conj()), (left[..., None] * b.conj()[:, None]).sum(-2))


def test_e4m3_with_scales():
    a, b = integers(64, 128, dtype=torch.float8_e4m3fn), integers(32, 128, dtype=torch.float8_e4m3fn).T
    half = torch.tensor(0.5, device="cuda")
    assert torch.equal(autotune.matmul(a, b, scale_a=half, scale_b=half, out_dtype="f32"), product(a, b).float() / 4)


def test_what_would_silently_be_wrong_is_refused():
    from torch.distributed._functional_collectives import AsyncCollectiveTensor

    a = integers(8, 8)
    with pytest.raises(ValueError, match="requires a gradient"):
        autotune.matmul(a, a.clone().requires_grad_())
    with pytest.raises(ValueError, match="bias is a lazily conjugated or negated"):
        autotune.matmul(a.cfloat(), a.cfloat(), bias=a[0].cfloat().conj())
    with pytest.raises(TypeError, match="bias is a AsyncCollectiveTensor"):
        autotune.matmul(a, a, bias=AsyncCollectiveTensor(a[0]))
    with torch.autograd.forward_ad.dual_level(), pytest.raises(ValueError, match="requires a gradient"):
        autotune.matmul(a, torch.autograd.forward_ad.make_dual(a, a))
    freed = integers(8)
    freed.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="bias has no memory"):
        autotune.matmul(a, a, bias=freed)
    saved = integers(8, 8)
    loss = (a.clone().requires_grad_() * saved).sum()
    autotune.matmul(a, a, saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("is_named", [False, True])
def test_it_runs_on_the_callers_stream(is_named):
    a, b, side = torch.zeros(64, 64, device="cuda"), integers(64, 64), torch.cuda.Stream()
    autotune.matmul(a, b)
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(100_000_000)
        a.fill_(1)
    with torch.cuda.stream(None if is_named else side):
        result = autotune.matmul(a, b, stream=side if is_named else None)
    torch.cuda.synchronize()
    assert torch.equal(result, product(a, b).float())


def test_a_first_call_is_captured_with_scratch_from_pytorch():
    a, b, out, graph = integers(64, 65536), integers(65536, 64), integers(64, 64), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        torch.cuda.reset_peak_memory_stats()
        autotune.matmul(a, b, out)
        assert torch.cuda.max_memory_allocated() > torch.cuda.memory_allocated()
    autotune.configure()  # The graph's kernels must outlive this.
    a.copy_(integers(64, 65536))
    graph.replay()
    assert torch.equal(out, product(a, b).float())


def test_cupy(kernels):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        a, b = (cupy.random.randint(-2, 3, shape).astype("float32") for shape in ((64, 65536), (64, 65536)))
        for left in (a, a[::-1]):
            assert (autotune.matmul(left, b.T).get() == left.get() @ b.get().T).all()
        out = cupy.empty((65536, 64), "float32")
        autotune.Kernel(kernels / "transpose.toml")(a.shape, out, a)
        assert (out.get() == a.get().T).all()


def test_a_graph_keeps_its_scratch_from_cupys_next_arrays():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        a, out = cupy.ones((64, 65536), "float32"), cupy.zeros((64, 64), "float32")
        autotune.matmul(a, a.T, out)
        stream.begin_capture()
        autotune.matmul(a, a.T, out, alpha=2)
        graph = stream.end_capture()
        later = [cupy.zeros(1 << 14, "float32") for _ in range(256)]
        graph.launch(stream)
        assert (out.get() == 2 * 65536).all()
        assert not any(each.get().any() for each in later)


def test_an_array_of_another_library():
    class Foreign:
        def __init__(self, tensor):
            self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__

    a, b, out = (
        integers(70, 40, dtype=torch.bfloat16),
        integers(24, 41, dtype=torch.bfloat16)[:, 1:].T,
        integers(70, 24),
    )
    autotune.matmul(Foreign(a), Foreign(b), Foreign(out))
    assert torch.equal(out, product(a, b).float())


def test_a_kernel_is_tuned_and_then_called(kernels, monkeypatch, capfd):
    monkeypatch.setenv("AUTOTUNE_LOG", "1")
    reduce = autotune.Kernel(kernels / "reduce.toml")
    autotune.tune([10_000], kernel=kernels / "reduce.toml", trials=2, quiet=True)
    values, out = integers(10_000), integers(1)
    reduce([10_000], out, values, 0.5)
    assert out.item() == values.sum().item() / 2
    assert "exact" in capfd.readouterr().err
