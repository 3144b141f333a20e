"""The PyTorch operators on CPU tensors. The drop-in has tests of its own, and here sees no call."""

import itertools
from functools import partial

import pytest

import autotune

torch = pytest.importorskip("torch")
import emulated  # noqa: E402
from torch.utils import checkpoint  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402

import autotune.torch  # noqa: E402
from autotune.torch import _drop_in, _operators  # noqa: E402

nn = torch.nn
matmul, linear = partial(autotune.torch.matmul, math="split"), partial(autotune.torch.linear, math="split")


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    """The math and the operands' shapes of each product that is given a math."""
    seen = []

    def with_math(math, product, a, b, *rest):
        seen.append((math, a.shape, b.shape))
        return _drop_in.with_math(math, product, a, b, *rest)

    monkeypatch.setattr(_operators, "with_math", with_math)
    monkeypatch.setattr(_operators, "_has_kernels", lambda device: True)
    library = torch.library.Library("autotune", "IMPL")
    library.impl("matmul", _operators._run_matmul, "CPU")
    library.impl("linear", _operators._run_linear, "CPU")
    torch.manual_seed(0)
    yield seen
    library._destroy()
    autotune.torch.disable()


def batches(calls):
    """How many products each call has. One operand's batch counts as rows if the other has none."""
    return [min(a[:-2].numel(), b[:-2].numel()) for _, a, b in calls]


def integers(*shape):
    return torch.randint(-2, 3, shape).float().requires_grad_()


def with_gradients(function, *inputs):
    output = function(*inputs)
    first = torch.autograd.grad(output, inputs, output.detach().sign(), create_graph=True)
    return [output, *first, *torch.autograd.grad(first[0].sum(), inputs[1])]


def saved_storages(function):
    """The result of the function, and the storages that its backward pass holds."""
    saved = {}
    with torch.autograd.graph.saved_tensors_hooks(
        lambda tensor: saved.setdefault(tensor.untyped_storage()) or tensor, lambda tensor: tensor
    ):
        return function(), list(saved)


@pytest.mark.parametrize(
    ("name", "inputs", "batch"),
    [
        ("linear", lambda: (integers(16, 9, 256)[:, -4:], integers(300, 256)), 1),
        ("linear", lambda: (integers(4, 16, 256).transpose(0, 1), integers(300, 256), integers(300)), 1),
        ("matmul", lambda: (integers(16, 9, 256)[:, -4:], integers(256, 300)), 1),
        ("matmul", lambda: (integers(16, 9, 256)[:, -4:], integers(1, 256, 300)), 1),
        ("matmul", lambda: (integers(300, 256), integers(16, 256, 4)), 1),
        ("matmul", lambda: (integers(1, 1, 300, 256), integers(2, 8, 256, 4)), 1),
        ("matmul", lambda: (integers(256), integers(16, 256, 4)), 1),
        ("matmul", lambda: (integers(16, 2, 4, 256), integers(2, 256, 300)), 2),
        ("matmul", lambda: (integers(2, 1, 300, 256), integers(2, 16, 256, 4)), 2),
    ],
)
def test_a_shared_operand_takes_one_product_in_each_direction(calls, name, inputs, batch):
    inputs, stock = inputs(), {"linear": nn.functional.linear, "matmul": torch.matmul}[name]
    ours = {"linear": linear, "matmul": matmul}[name]
    output = ours(*inputs)
    torch.autograd.grad(output, inputs, torch.ones_like(output))
    assert batches(calls) == [batch] * 3
    torch.testing.assert_close(with_gradients(ours, *inputs), with_gradients(stock, *inputs), rtol=0, atol=0)


def test_any_broadcast_has_pytorchs_gradients():
    batches = [(), (1,), (3,), (2, 1), (1, 3), (2, 3), (0, 1), (1, 1, 1)]
    for a, b, (m, n, k) in itertools.product(batches, batches, [(5, 4, 6), (1, 9, 1), (2, 3, 0)]):
        if {a[:1], b[:1]} == {(0,), (2,)}:
            continue
        inputs = integers(*a, m + 1, k)[..., 1:, :], integers(*b, k, n)
        ours = with_gradients(matmul, *inputs)
        torch.testing.assert_close(ours, with_gradients(torch.matmul, *inputs), rtol=0, atol=0)
        assert ours[0].is_contiguous()


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (matmul, [(2, 3), (3, 2)]),
        (matmul, [(2, 2, 3), (3,)]),
        (matmul, [(2, 3), (2, 3, 2)]),
        (lambda a, b: matmul(a.mH, b.conj()), [(2, 3, 2), (2, 3, 1)]),
        (linear, [(2, 1, 3), (2, 3), (2,)]),
    ],
)
def test_wide_types_take_a_math_and_have_right_gradients(calls, function, shapes, dtype):
    inputs = [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(function, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)
    assert {call[0] for call in calls} == {"split"}


def test_arrays_with_lazy_marks_are_multiplied_by_their_values(emulator, monkeypatch):
    allocated = emulated.use_cpu_tensors(monkeypatch).allocated
    a, b, old = (torch.randint(-9, 9, (2, 4, 4, 2)).double().view(torch.complex128)[..., 0] for _ in range(3))
    marks = [torch.detach, torch.conj, torch.adjoint, torch._neg_view, lambda x: x.mH._neg_view()]
    for left, right, out in itertools.product(marks, marks, [old.clone(), old.mT.contiguous().mT]):
        expected = (2 - 1j) * left(a) @ right(b) + 1j * old
        assert torch.equal(autotune.matmul(left(a), right(b), out.copy_(old), alpha=2 - 1j, beta=1j), expected)
    assert allocated == []
    for left, right in [(a.conj().imag, b.real), (a.conj()[:, ::2, ::2], b.mH[:, ::2, ::2])]:
        assert torch.equal(autotune.matmul(left, right), left @ right)
    with pytest.raises(ValueError, match="out is a lazily conjugated"):
        autotune.matmul(a, b, old.conj())


def test_a_small_gradient_is_summed_where_folding_would_copy_more(calls):
    inputs = integers(2, 64, 4), integers(3, 2, 4, 64)
    output = matmul(*inputs)
    ours = torch.autograd.grad(output, inputs[0], output.detach())
    assert ("split", (3, 2, 64, 64), (3, 2, 64, 4)) in calls
    torch.testing.assert_close(ours, torch.autograd.grad(torch.matmul(*inputs), inputs[0], output.detach()))


def test_the_backward_pass_keeps_a_slice_and_not_its_whole_tensor():
    hidden, weight = integers(8, 100, 16), integers(4, 16)
    rows = hidden[:, -4:]
    for function in (lambda: linear(rows, weight), lambda: matmul(weight, rows.mT)):
        assert sum(each.nbytes() for each in saved_storages(function)[1]) == rows.nbytes + weight.nbytes


def test_without_a_math_or_under_autocast_the_products_are_pytorchs_own(calls):
    layer, x = autotune.torch.patch(nn.Linear(8, 8, bias=False)), integers(2, 8)
    assert layer(x).grad_fn.name() == "MmBackward0"
    with torch.autocast("cpu", torch.float16):
        outputs = [autotune.torch.patch(layer, math="split")(x) for _ in range(2)]
    assert outputs[0].dtype == torch.float16
    assert outputs[0].grad_fn._saved_mat2.data_ptr() == outputs[1].grad_fn._saved_mat2.data_ptr()
    assert calls == []


def test_a_math_holds_for_its_own_call_alone():
    math_now = partial(autotune._native.set_thread_math, autotune._library.NO_MATH)
    assert _drop_in.with_math("split", math_now) == 1
    with pytest.raises(RuntimeError):
        matmul(integers(2, 3), integers(4, 5))
    assert math_now() == autotune._library.NO_MATH


def test_an_exact_math_is_not_left_to_a_cublas_that_may_use_tf32(calls, monkeypatch):
    own = []
    monkeypatch.setattr(autotune._matmul, "matmul", lambda a, b, math: own.append(math) or a @ b)
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    try:
        for math in ("fma", "split", "tf32"):
            autotune.torch.matmul(integers(4, 4), integers(4, 4), math=math)
    finally:
        torch.backends.cuda.matmul.fp32_precision = "none"
    assert own == ["fma", "split"]
    assert [call[0] for call in calls] == ["tf32"]


class CountProducts(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.count += operator in (torch.ops.aten.mm.default, torch.ops.autotune.linear.default)
        return operator(*args, **kwargs or {})


@pytest.mark.parametrize("math", [None, "split"])
def test_a_selective_checkpoint_saves_the_products(math):
    layer, x = autotune.torch.patch(nn.Linear(16, 16, bias=False), math=math), integers(2, 16)
    contexts = partial(checkpoint.create_selective_checkpoint_contexts, [torch.ops.aten.mm.default])
    output = checkpoint.checkpoint(lambda x: layer(x).tanh(), x, use_reentrant=False, context_fn=contexts)
    with CountProducts() as products:
        ours = torch.autograd.grad(output.sum(), [x, layer.weight])
    assert products.count == 2
    torch.testing.assert_close(ours, torch.autograd.grad(layer(x).tanh().sum(), [x, layer.weight]))


def test_patch_names_the_layers_that_a_math_does_not_reach(recwarn):
    model = nn.ModuleDict({"hooked": nn.Linear(8, 8), "encoder": nn.TransformerEncoderLayer(8, 2)})
    model["hooked"].forward = model["hooked"].forward
    autotune.torch.patch(model)
    assert not recwarn
    with pytest.warns(UserWarning, match="does not reach hooked, encoder, encoder.self_attn.out_proj;"):
        autotune.torch.patch(model, math="split")


def test_tune_says_when_it_found_nothing():
    with pytest.warns(UserWarning, match="nothing to tune"):
        assert autotune.torch.tune(nn.Linear(8, 8), integers(2, 8)) == []


def test_a_damaged_database_costs_a_warning(tmp_path):
    (tmp_path / "damaged.db").write_text("not a database")
    autotune.configure("damaged.db")
    with pytest.warns(UserWarning, match="damaged.db.*shipped databases alone"):
        autotune.torch.enable()


def test_enabling_redirects_pytorchs_imports_of_cublas():
    assert autotune._native.redirect_imports() >= 8
    with pytest.raises(ValueError, match="math is 'fast'"):
        autotune.torch.enable("fast")


class Both(nn.Linear):
    def forward(self, x):
        return autotune.torch.matmul(autotune.torch.linear(x, self.weight, self.bias, math="fma"), self.weight)


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_has_only_pytorchs_operators(calls, strict):
    model, x = nn.Sequential(autotune.torch.patch(nn.Linear(8, 8), math="split"), Both(8, 8)), integers(2, 8)
    program = torch.export.export(model, (x,), strict=strict)
    assert {node.target.namespace for node in program.graph.nodes if node.op == "call_function"} == {"aten"}
    torch.testing.assert_close(program.module()(x), model(x))

    calls.clear()
    torch.compile(model, backend="eager", fullgraph=True)(x)
    assert [call[0] for call in calls] == ["split", "fma"]


def test_a_math_reaches_a_compiled_backward_pass(calls):
    compiled = torch.compile(matmul, backend="aot_eager", fullgraph=True, dynamic=True)
    for batch in (8, 12):
        inputs = integers(300, 256), integers(batch, 256, 4)
        torch.testing.assert_close(
            *(torch.autograd.grad(each(*inputs).sum(), inputs) for each in (compiled, torch.matmul))
        )
    assert batches(calls) == [1] * 6
    assert {call[0] for call in calls} == {"split"}


def test_an_output_with_batch_dimensions_may_be_changed_in_place():
    x, weight, bias = integers(2, 3, 8), integers(4, 8), integers(4)
    for own, stock in [
        (linear(x, weight, bias), nn.functional.linear(x, weight, bias)),
        (matmul(x, weight.T), x @ weight.T),
    ]:
        assert torch.equal(*(torch.autograd.grad(each.relu_().sum(), x)[0] for each in (own, stock)))
