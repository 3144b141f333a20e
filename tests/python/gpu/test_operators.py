import copy
import re
from functools import partial

import pytest

torch = pytest.importorskip("torch")
import autotune.torch  # noqa: E402

nn = torch.nn


@pytest.fixture(autouse=True)
def served(monkeypatch, capfd):
    """Has every product served. Returns a function that gives the type and math of each new problem so far."""
    monkeypatch.setenv("AUTOTUNE_SERVE", "always")
    monkeypatch.setenv("AUTOTUNE_LOG", "1")
    autotune.configure()
    autotune.torch.enable()
    yield lambda: re.findall(r" dtype=(\w+) .*? math=(\w+).*", capfd.readouterr().err)
    autotune.torch.disable()


def stock(function, *inputs):
    autotune.torch.disable()
    try:
        return function(*inputs)
    finally:
        autotune.torch.enable()


def normal(*shape):
    return torch.randn(shape, device="cuda", requires_grad=True)


def models(math=None):
    plain = nn.Sequential(nn.Linear(32, 48), nn.ReLU(inplace=True), nn.Linear(48, 17, bias=False)).cuda()
    return plain, autotune.torch.patch(copy.deepcopy(plain), math=math)


def with_gradients(function, *inputs):
    output = function(*inputs)
    sources = [*inputs, *(function.parameters() if isinstance(function, nn.Module) else [])]
    first = torch.autograd.grad(
        output.float().square().sum(), sources, create_graph=not isinstance(function, nn.Module)
    )
    return [output, *first, *(torch.autograd.grad(first[0].sum(), inputs[1]) if first[0].requires_grad else [])]


@pytest.mark.parametrize(
    "shapes",
    [((6, 8), (8, 4)), ((3, 6, 8), (8, 4)), ((2, 1, 6, 8), (3, 8, 4)), ((8,), (3, 8, 4)), ((8,), (8,))],
    ids=str,
)
def test_matmul_and_two_derivatives_are_pytorchs(shapes):
    inputs = [normal(*shape) for shape in shapes]
    ours = with_gradients(partial(autotune.torch.matmul, math="split"), *inputs)
    torch.testing.assert_close(ours, stock(with_gradients, torch.matmul, *inputs), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("shape", [(8,), (6, 8), (2, 3, 8), (0, 8)], ids=str)
def test_linear_and_two_derivatives_are_pytorchs(shape):
    inputs = [normal(*shape), normal(4, 8), normal(4)]
    ours = with_gradients(partial(autotune.torch.linear, math="split"), *inputs)
    torch.testing.assert_close(ours, stock(with_gradients, nn.functional.linear, *inputs), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "make",
    [lambda: nn.Linear(32, 48), lambda: nn.TransformerEncoderLayer(32, 4, 64, dropout=0, batch_first=True).eval()],
    ids=["linear", "encoder"],
)
def test_an_unchanged_model_is_served_until_that_is_disabled(make, served):
    model, x = make().cuda(), normal(2, 5, 32).detach()
    with torch.no_grad():
        expected = stock(model, x)
        assert served() == []
        torch.testing.assert_close(model(x), expected, rtol=1e-4, atol=1e-4)
    assert set(served()) == {("f32", "fma")}


@pytest.mark.parametrize("math", [None, "split"])
@pytest.mark.parametrize(("dtype", "name"), [(torch.double, "f64"), (torch.cfloat, "c64"), (torch.cdouble, "c128")])
def test_wide_products_and_their_gradients_are_served(dtype, name, math, served):
    def with_gradients(matmul, linear):
        output = linear(matmul(a.mH, b.conj()), weight, bias)
        return [output, *torch.autograd.grad(output, inputs, output.detach())]

    shapes = (3, 8, 6), (3, 8, 4), (5, 4), (5,)
    a, b, weight, bias = inputs = [torch.randn(each, dtype=dtype, device="cuda", requires_grad=True) for each in shapes]
    ours = with_gradients(partial(autotune.torch.matmul, math=math), partial(autotune.torch.linear, math=math))
    tolerance = 1e3 * torch.finfo(dtype).eps
    expected = stock(with_gradients, torch.matmul, nn.functional.linear)
    torch.testing.assert_close(ours, expected, rtol=tolerance, atol=tolerance)
    assert set(served()) == {(name, math or "fma")}


def test_the_operators_pass_pytorchs_checks():
    torch.library.opcheck(torch.ops.autotune.matmul, (normal(3, 6, 8), normal(8, 4)))
    torch.library.opcheck(torch.ops.autotune.linear, (normal(6, 8), normal(4, 8)))
    torch.library.opcheck(torch.ops.autotune.linear, (normal(3, 6, 8), normal(4, 8), normal(4), "split"))


def test_a_vectorized_jacobian():
    x = normal(2, 3, 32)
    torch.testing.assert_close(
        *(torch.autograd.functional.jacobian(each, x, vectorize=True) for each in models("split"))
    )


def test_autocast(served):
    (plain, patched), x = models(), normal(16, 32)
    with torch.autocast("cuda", torch.bfloat16):
        torch.testing.assert_close(with_gradients(patched, x), stock(with_gradients, plain, x), rtol=0.03, atol=0.03)
    assert set(served()) == {("bf16", "fma")}


@pytest.mark.parametrize("mode", [{"dynamic": True}, {"mode": "reduce-overhead"}], ids=["dynamic", "graphs"])
def test_compile(mode, served):
    plain, patched = models("split")
    compiled = torch.compile(patched, fullgraph=True, **mode)
    for rows in (16, 16, 16, 24):
        x = normal(rows, 32)
        torch.compiler.cudagraph_mark_step_begin()
        torch.testing.assert_close(with_gradients(compiled, x), stock(with_gradients, plain, x), rtol=1e-4, atol=1e-4)
    assert set(served()) == {("f32", "split")}


def test_a_training_step_is_captured():
    (plain, patched), x, graph = models(), normal(16, 32).detach(), torch.cuda.CUDAGraph()
    stock(lambda: plain(x).sum().backward())  # cuBLAS cannot make its handles during a capture.
    plain.zero_grad()
    with torch.cuda.graph(graph):
        patched(x).sum().backward()
    x.normal_()
    graph.replay()
    stock(lambda: plain(x).sum().backward())
    torch.testing.assert_close(*([each.grad for each in model.parameters()] for model in (patched, plain)))


def test_cpu_tensors_stay_with_pytorch(served):
    a, b = normal(4, 4).detach(), normal(4, 4).detach()
    assert torch.equal(autotune.torch.matmul(a.cpu(), b.cpu(), math="split"), a.cpu() @ b.cpu())
    assert served() == []


def test_forward_derivatives():
    a, b = normal(4, 4).detach(), normal(4, 4).detach()
    torch.testing.assert_close(
        torch.func.jvp(lambda x: autotune.torch.matmul(x, b, math="split"), (a,), (b,))[1], b @ b
    )
    with torch.autograd.forward_ad.dual_level():
        dual = autotune.torch.linear(torch.autograd.forward_ad.make_dual(a, b), b, math="split")
        torch.testing.assert_close(torch.autograd.forward_ad.unpack_dual(dual).tangent, b @ b.T)


def test_f32_follows_pytorchs_permission_for_tf32(served):
    a = normal(8, 8)
    torch.set_float32_matmul_precision("high")
    try:
        autotune.torch.matmul(a, a)
        autotune.torch.matmul(a, a, math="split")
    finally:
        torch.set_float32_matmul_precision("highest")
    autotune.torch.matmul(a, a)
    assert list(dict.fromkeys(math for _, math in served())) == ["tf32", "split", "fma"]


def test_patching_keeps_the_parameters_and_survives_saving():
    plain, patched = models()
    torch.save(patched, "model.pt")
    again = torch.load("model.pt", weights_only=False)
    torch.testing.assert_close(again.state_dict(), plain.state_dict(), rtol=0, atol=0)
    assert isinstance(again[0], autotune.torch.Linear)


def test_tuning_a_model_leaves_only_exact_matches(monkeypatch, capfd):
    monkeypatch.delenv("AUTOTUNE_SERVE")
    autotune.configure("new.db")
    model, x = autotune.torch.patch(nn.Linear(32, 48).cuda().bfloat16()), normal(2, 8, 32).bfloat16().detach()
    results = autotune.torch.tune(model, x, backward=True, trials=2, quiet=True)
    assert sorted(each.variant["layout"] for each in results) == ["nt", "tn"]
    assert model.weight.grad is None
    if any(each.details["noisy"] or each.details["baseline"]["spread"] > 0.25 for each in results):
        pytest.skip("the GPU is busy, and noisy times do not count as measured")
    with pytest.warns(UserWarning, match="nothing to tune"):
        assert autotune.torch.tune(lambda rows: model(rows).square().sum(), [x], backward=True) == []
    capfd.readouterr()
    model(x).square().sum().backward()
    assert ["exact" in line for line in capfd.readouterr().err.splitlines()] == [True, True]


def test_tuning_a_model_tunes_its_own_kernels_too(kernels):
    transpose, x = autotune.Kernel(kernels / "transpose.toml"), normal(8, 16).detach()
    [result] = autotune.torch.tune(
        lambda rows: transpose(rows.shape, torch.empty_like(rows), rows), x, trials=2, quiet=True
    )
    assert result.sizes == {"rows": 8, "cols": 16}
