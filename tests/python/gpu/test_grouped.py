"""Grouped products, beside a loop over the groups in FP64."""

import re
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import pytest

torch = pytest.importorskip("torch")
import formats  # noqa: E402
from formats import assert_within, blocks, e4m3, factors, spread, sum_error  # noqa: E402

import autotune.torch  # noqa: E402

F16, BF16 = torch.float16, torch.bfloat16
GROUPS = 5


def routings(rows):
    """Each has the ends of five groups."""
    return {
        "even": [rows * (group + 1) // GROUPS for group in range(GROUPS)],
        "ragged": [1, rows // 7, rows // 7 + 1, rows - 3, rows],
        "empty groups": [0, rows // 3, rows // 3, rows, rows],
        "all in the first": [rows] * GROUPS,
        "all in the last": [0, 0, 0, 0, rows],
        "rows past the last end": [2, 3, 3, rows // 4, rows // 2],
        "no rows": [0] * GROUPS,
        "decreasing": [rows // 2, 3, -7, rows - 1, 0],
        "overshooting": [5, rows + 1, 2**31 - 1, rows * 1000, -(2**31)],
    }


def spans(ends, rows):
    """An end is raised to the one before it, and cut to the number of rows."""
    return [slice(*pair) for pair in pairwise(accumulate([0, *(min(end, rows) for end in ends)], max))]


def on_gpu(ends):
    return torch.tensor(ends, dtype=torch.int32, device="cuda")


def normal(*shape, dtype=BF16):
    return torch.randn(shape, device="cuda").to(dtype)


class Operands(NamedTuple):
    a: Any
    b: Any
    scales: dict
    left: Any  # The values of a, and of b as (G, K, N).
    right: Any
    unit: float

    def expected(self, ends, bias=None):
        """The product, and a bound on its error."""
        product = self.left.new_zeros(len(self.left), self.right.shape[-1])
        error = torch.zeros_like(product)
        for group, rows in enumerate(spans(ends, len(product))):
            product[rows] = self.left[rows] @ self.right[group] + (0 if bias is None else bias[group])
            error[rows] = sum_error(self.left[rows], self.right[group], self.unit)
        return product, error


def plain(rows, n, k, dtype=BF16, is_k_major=True):
    a, b = normal(rows, k, dtype=dtype), normal(GROUPS, n, k, dtype=dtype).mT
    return Operands(a, b if is_k_major else b.contiguous(), {}, a.double(), b.double(), formats.F32_TERMS)


def scaled(rows, n, k, block=(128, 128)):
    size = block[0] or n, block[1] or k
    a, b = e4m3(rows, k), e4m3(GROUPS, n, k)
    scale_a, scale_b = factors(rows, blocks(k, size[1])), factors(GROUPS, blocks(n, size[0]), blocks(k, size[1]))
    left, right = a.double() * spread(scale_a, (rows, k), (1, size[1])), b.double() * spread(scale_b, (n, k), size)
    return Operands(a, b.mT, {"scale_a": scale_a, "scale_b": scale_b.mT}, left, right.mT, formats.E4M3_TERMS)


def quantized(make, dtype, rows, n, k):
    layer, a = make(GROUPS, n, k), normal(rows, k, dtype=dtype)
    weight = autotune.Weight.from_checkpoint(layer.layout, **layer.tensors)
    return Operands(a, weight, {}, a.double(), layer.values.mT, formats.weight_terms(layer, dtype))


KINDS = {
    "bf16": plain,
    "f16_n_major": partial(plain, dtype=F16, is_k_major=False),
    "block": scaled,
    "row": partial(scaled, block=(1, None)),
    "tensor": partial(scaled, block=(None, None)),
    "compressed-tensors": partial(quantized, partial(formats.int4, "compressed-tensors", scale_dtype=BF16), BF16),
    "gptq": partial(quantized, partial(formats.int4, "gptq", group=32), F16),
    "awq": partial(quantized, partial(formats.int4, "awq", group=32), F16),
    "mxfp4": partial(quantized, formats.mxfp4, BF16),
    "fp8": partial(quantized, formats.fp8, BF16),
}


@pytest.mark.parametrize("rows", [23, 901])
@pytest.mark.parametrize("kind", KINDS)
def test_any_routing(kind, rows):
    operands = KINDS[kind](rows, 200, 416)
    for name, ends in routings(rows).items():
        print(name)
        whole = torch.full((rows + 2, 200), torch.nan, dtype=F16 if operands.a.dtype == F16 else BF16, device="cuda")
        autotune.matmul(operands.a, operands.b, whole[1:-1], **operands.scales, offsets=on_gpu(ends))
        assert_within(whole[1:-1], *operands.expected(ends))
        assert whole[[0, -1]].isnan().all()


@pytest.mark.parametrize("kind", ["bf16", "f16_n_major", "block"])
def test_misaligned_sizes(kind):
    operands, ends = KINDS[kind](131, 77, 301), routings(131)["ragged"]
    result = autotune.matmul(operands.a, operands.b, **operands.scales, offsets=on_gpu(ends))
    assert_within(result, *operands.expected(ends))


def test_more_groups_than_a_block_has_threads():
    a, b = normal(700, 64), normal(1100, 40, 64).mT
    ends = torch.randint(1100, (700,), device="cuda").bincount(minlength=1100).cumsum(0).int()
    operands = Operands(a, b, {}, a.double(), b.double(), formats.F32_TERMS)
    assert_within(autotune.matmul(a, b, offsets=ends), *operands.expected(ends.tolist()))


def test_groups_may_share_one_matrix():
    a, b, ends = normal(300, 416), normal(1, 200, 416).expand(GROUPS, -1, -1).mT, routings(300)["ragged"]
    operands = Operands(a, b, {}, a.double(), b.double(), formats.F32_TERMS)
    assert_within(autotune.matmul(a, b, offsets=on_gpu(ends)), *operands.expected(ends))


def test_an_expert_beyond_four_gibibytes():
    a, b = normal(70, 4096), torch.empty(140, 4096, 4096, dtype=BF16, device="cuda").mT
    b[-1] = normal(4096, 4096)
    result = autotune.matmul(a, b, offsets=on_gpu([0] * 139 + [70]))
    assert_within(result, a.double() @ b[-1].double(), sum_error(a, b[-1], formats.F32_TERMS))


def test_rows_past_the_last_end_keep_beta_times_out():
    operands, ends, out = plain(90, 200, 416), routings(90)["rows past the last end"], normal(90, 200)
    bias = normal(GROUPS, 200)
    product, error = operands.expected(ends, bias)
    expected = product - 2 * out.double()
    autotune.matmul(operands.a, operands.b, out, offsets=on_gpu(ends), bias=bias, beta=-2)
    assert_within(out, expected, error + 1e-5)


@pytest.mark.parametrize(
    ("kind", "rows", "activation"),
    [("bf16", 23, "swiglu"), ("bf16", 901, "geglu"), ("block", 901, "swiglu"), ("mxfp4", 23, "swiglu")],
)
def test_a_gate_and_a_bias_for_each_group(kind, rows, activation):
    n = 2 * (192 if kind == "mxfp4" else 136)
    operands, bias = KINDS[kind](rows, n, 416), normal(GROUPS, n)
    for name in ("ragged", "rows past the last end"):
        ends = routings(rows)[name]
        result = autotune.matmul(
            operands.a, operands.b, **operands.scales, offsets=on_gpu(ends), bias=bias, activation=activation
        )
        formats.assert_gated(result, *operands.expected(ends, bias), activation)


@pytest.mark.parametrize("kind", ["bf16", "block", "gptq"])
def test_one_graph_serves_any_routing(kind):
    operands, offsets, graph = KINDS[kind](901, 200, 416), on_gpu([0] * GROUPS), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = autotune.matmul(operands.a, operands.b, **operands.scales, offsets=offsets)
    for name, ends in routings(901).items():
        print(name)
        offsets.copy_(on_gpu(ends))
        graph.replay()
        assert_within(result, *operands.expected(ends))


def test_calls_in_a_row_each_clear_a_dynamic_schedules_counter():
    rows = 9001  # Enough tiles for that schedule on an H100.
    operands, offsets, graph = plain(rows, 4096, 416), on_gpu([0] * GROUPS), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = [autotune.matmul(operands.a, operands.b, offsets=offsets) for _ in range(3)]
    for name, ends in routings(rows).items():
        print(name)
        offsets.copy_(on_gpu(ends))
        graph.replay()
        assert_within(results[0], *operands.expected(ends))
        assert all(torch.equal(results[0], each) for each in results[1:])


def weight_gradients(a, b, ends):
    groups = spans(ends, len(b))
    return (
        torch.stack([a[:, rows].double() @ b[rows].double() for rows in groups]),
        torch.stack([sum_error(a[:, rows], b[rows], formats.F32_TERMS) for rows in groups]),
    )


@pytest.mark.parametrize(
    ("dtype", "shape", "is_transposed"),
    [(BF16, (200, 136, 901), True), (F16, (264, 72, 23), True), (BF16, (77, 131, 301), False)],
    ids=str,
)
def test_the_weight_gradient(dtype, shape, is_transposed):
    m, n, rows = shape
    a = normal(rows, m, dtype=dtype).T if is_transposed else normal(m, rows, dtype=dtype)
    b = normal(rows, n, dtype=dtype)
    for name, ends in routings(rows).items():
        print(name)
        out = torch.full((GROUPS, m, n), torch.nan, dtype=dtype, device="cuda")
        assert_within(autotune.matmul(a, b, out, offsets=on_gpu(ends)), *weight_gradients(a, b, ends))


def test_what_lies_outside_a_group_does_not_reach_its_weight_gradient():
    """PyTorch leaves the rows past the last end uninitialized, so they may hold anything."""
    a, b, ends = normal(901, 200).T, normal(901, 136), [70, 70, 201, 333, 500]
    expected, error = weight_gradients(a, b, ends)
    for rows in (slice(201, 333), slice(500, None)):
        a[:, rows], b[rows] = torch.nan, torch.inf
    others = [0, 1, 2, 4]
    assert_within(autotune.matmul(a, b, offsets=on_gpu(ends))[others], expected[others], error[others])


def test_cupy():
    cupy = pytest.importorskip("cupy")
    operands, ends = plain(23, 200, 416, F16, is_k_major=False), routings(23)["ragged"]
    result = autotune.matmul(*map(cupy.from_dlpack, operands[:2]), offsets=cupy.array(ends, "int32"))
    assert_within(torch.from_dlpack(result), *operands.expected(ends))


@pytest.fixture
def enable(monkeypatch, capfd):
    """Enables autotune.torch. Returns a function that gives each new grouped problem's form, and if it was served."""

    def start(mode):
        monkeypatch.setenv("AUTOTUNE_SERVE", mode)
        monkeypatch.setenv("AUTOTUNE_LOG", "1")
        autotune.torch.enable()
        return lambda: [
            (*re.search(r"along=(\w) layout=(\w+)", line).groups(), "left to" not in line)
            for line in capfd.readouterr().err.splitlines()
            if " along=" in line
        ]

    yield start
    autotune.torch.disable()


def with_gradients(function, a, weight, ends):
    a, weight = a.detach().requires_grad_(), weight.detach().requires_grad_()
    output = function(a, weight.mT, ends)
    return [output, *torch.autograd.grad(output, (a, weight), output.detach().sign())]


def small_integers(*shape):
    return torch.randint(-1, 2, shape, device="cuda").to(BF16)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_pytorchs_grouped_mm_is_served_in_both_directions(enable, is_compiled):
    inputs = small_integers(320, 136), small_integers(GROUPS, 200, 136), on_gpu([16, 24, 104, 304, 320])
    expected = with_gradients(torch._grouped_mm, *inputs)
    selections = enable("always")
    function = torch.compile(torch._grouped_mm, backend="aot_eager") if is_compiled else torch._grouped_mm
    torch.testing.assert_close(with_gradients(function, *inputs), expected, rtol=0, atol=0, check_stride=True)
    assert sorted(selections()) == [("k", "tn", True), ("m", "nn", True), ("m", "nt", True)]
    autotune.torch.disable()
    torch._grouped_mm(inputs[0][:312], inputs[1].mT, inputs[2].clamp(max=312))
    assert selections() == []


def test_pytorchs_output_strides_and_errors_stay(enable):
    a, b, ends = small_integers(40, 64), small_integers(GROUPS, 21, 64).mT, on_gpu([8, 16, 24, 32, 40])
    expected = torch._grouped_mm(a, b, ends)
    enable("always")
    torch.testing.assert_close(torch._grouped_mm(a, b, ends), expected, rtol=0, atol=0, check_stride=True)
    with pytest.raises(RuntimeError, match="multiple of 16 bytes"):
        torch._grouped_mm(a, b.contiguous(), ends)
    with pytest.raises(RuntimeError, match="int32"):
        torch._grouped_mm(a, b, ends.long())


def test_a_forwarded_product_is_tuned_and_then_served(enable, monkeypatch):
    monkeypatch.setattr(autotune.torch._grouped, "_least_speed", lambda rows: 0.01)
    inputs = small_integers(320, 136), small_integers(GROUPS, 200, 136).mT, on_gpu([16, 24, 104, 304, 320])
    expected = torch._grouped_mm(*inputs)
    selections = enable("faster")
    [result] = autotune.torch.tune(torch._grouped_mm, inputs, trials=2, quiet=True)
    assert (result.operation, result.sizes) == ("grouped", {"m": 320, "n": 200, "k": 136, "groups": GROUPS})
    selections()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = torch._grouped_mm(*inputs)
    graph.replay()
    assert torch.equal(output, expected)
    assert ("m", "nt", True) in selections(), result.details
