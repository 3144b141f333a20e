"""Scaled e4m3, quantized weights and gates, beside a dequantization in FP64."""

from functools import partial

import pytest

import autotune

torch = pytest.importorskip("torch")
import formats  # noqa: E402
from formats import assert_within, blocks, e4m3, factors, spread, sum_error  # noqa: E402

F16, BF16, F32 = torch.float16, torch.bfloat16, torch.float32

# The rows or columns, and the elements of K, that share a scale of A and of B. None means all.
SCALINGS = {
    "row": ((1, None), (1, None)),
    "block": ((1, 128), (128, 128)),
    "1x128": ((1, 128), (1, 128)),
    "128x128+1x128": ((128, 128), (1, 128)),
    "tensor+row": ((None, None), (1, None)),
}


def normal(*shape, dtype=BF16):
    return torch.randn(shape, device="cuda").to(dtype)


def scaled(rows, k, block):
    """An e4m3 matrix, its scales, and its values."""
    size = block[0] or rows, block[1] or k
    matrix, scales = e4m3(rows, k), factors(blocks(rows, size[0]), blocks(k, size[1]))
    return matrix, scales, matrix.double() * spread(scales, (rows, k), size)


def weight_of(layer):
    return autotune.Weight.from_checkpoint(layer.layout, **layer.tensors)


def check(result, x, layer):
    assert_within(
        result, x.double() @ layer.values.T, sum_error(x, layer.values.T, formats.weight_terms(layer, x.dtype))
    )


@pytest.mark.parametrize(
    ("scaling", "shape"),
    [
        *((name, (m, 392, 656)) for name in SCALINGS for m in (5, 300)),
        *((name, shape) for name in ("row", "block") for shape in ((1, 256, 512), (131, 77, 301), (33, 200, 80))),
    ],
    ids=str,
)
def test_scales_in_any_strides(scaling, shape):
    m, n, k = shape
    (a, scale_a, left), (b, scale_b, right) = scaled(m, k, SCALINGS[scaling][0]), scaled(n, k, SCALINGS[scaling][1])
    expected, error = left @ right.T, sum_error(left, right.T, formats.E4M3_TERMS)

    def spaced(scales):
        wider = torch.full((scales.shape[0] * 2, scales.shape[1] * 3 + 1), torch.nan, device="cuda")
        return wider[::2, 1::3].copy_(scales)

    for arrange in (lambda scales: scales, lambda scales: scales.T.contiguous().T, spaced):
        assert_within(autotune.matmul(a, b.T, scale_a=arrange(scale_a), scale_b=arrange(scale_b).T), expected, error)


@pytest.mark.parametrize(("m", "k", "size"), [(7, 128, None), (16, 640, 128)])
def test_a_scaled_sum_is_rounded_once_with_its_bias_and_beta(m, k, size):
    def integers(*shape):
        return torch.randint(-1, 2, shape, device="cuda").float()

    a, b, bias, old = integers(m, k), integers(144, k), integers(144), integers(m, 144)
    scale_a, scale_b = (2 * 2 ** integers(k // (size or k), lines).T for lines in (m, 144))
    left, right = (x * scale.repeat_interleave(size or k, 1) for x, scale in ((a, scale_a), (b, scale_b)))
    expected, out = -2 * left.double() @ right.double().T + old + bias, old.to(BF16)
    a, b = a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn).T
    autotune.matmul(a, b, out, scale_a=scale_a, scale_b=scale_b.T, bias=bias.to(BF16), alpha=-2, beta=1)
    assert torch.equal(out, expected.to(BF16))


def test_vectors_of_scales_with_leading_axes_and_an_epilogue():
    (a, scale_a, left), (b, scale_b, right) = scaled(6 * 7, 272, (1, None)), scaled(136, 272, (1, None))
    bias, out = normal(136, dtype=F32), normal(6, 7, 136, dtype=F32)
    expected = (0.5 * left @ right.T - out.view(42, -1) + bias).relu()
    scales = {"scale_a": scale_a.view(6, 7), "scale_b": scale_b.view(-1)}
    autotune.matmul(a.view(6, 7, -1), b.T, out, **scales, bias=bias, activation="relu", alpha=0.5, beta=-1)
    assert_within(out.view(42, -1), expected, sum_error(left, right.T, formats.E4M3_TERMS))


def test_block_scales_with_operands_in_the_other_order():
    (a, scale_a, left), (b, scale_b, right) = scaled(80, 272, (1, 128)), scaled(144, 272, (128, 128))
    result = autotune.matmul(a.T.contiguous().T, b.T.contiguous(), scale_a=scale_a, scale_b=scale_b.T)
    assert_within(result, left @ right.T, sum_error(left, right.T, formats.E4M3_TERMS))


def int4(layout, **options):
    return partial(formats.int4, layout, **options)


# How to make a layer, its N and K, the activations' type, and the format that it is stored in.
LAYERS = {
    "symmetric": (int4("compressed-tensors", has_zeros=False, scale_dtype=BF16), 203, 640, BF16, "int4+g128+bf16"),
    "asymmetric": (int4("compressed-tensors", group=32), 203, 416, F16, "int4+g32+f16+zeros"),
    "channel": (int4("compressed-tensors", group=301, scale_dtype=F32), 77, 301, BF16, "int4+g128+f32+zeros"),
    "gptq": (int4("gptq"), 200, 600, F16, "int4+g128+f16+zeros"),
    "gptq_v2": (int4("gptq_v2", group=256), 200, 768, F16, "int4+g128+f16+zeros"),
    "gptq_under_bf16": (int4("gptq", group=64), 136, 448, BF16, "int4+g64+f16+zeros"),
    "awq": (int4("awq"), 200, 640, F16, "int4+g128+f16+zeros"),
    "awq_bf16": (int4("awq", scale_dtype=BF16), 200, 640, BF16, "int4+g128+bf16+zeros"),
    "mxfp4": (formats.mxfp4, 203, 736, BF16, "mxfp4"),
    "mxfp4_f16": (formats.mxfp4, 72, 96, F16, "mxfp4"),
    "fp8_block": (formats.fp8, 330, 600, BF16, "e4m3+g128"),
    "fp8_channel": (partial(formats.fp8, block=(1, None), scale_dtype=BF16), 330, 600, BF16, "e4m3+g128"),
    "fp8_tensor": (partial(formats.fp8, block=(None, None)), 203, 600, F16, "e4m3+g128"),
}


@pytest.mark.parametrize("m", [3, 150])
@pytest.mark.parametrize("name", LAYERS)
def test_a_checkpoints_layer(name, m):
    make, n, k, dtype, stored_as = LAYERS[name]
    layer, x = make(n, k), normal(m, k, dtype=dtype)
    weight = weight_of(layer)
    assert (weight.shape, weight.format) == ((n, k), stored_as)
    check(autotune.matmul(x, weight), x, layer)


@pytest.mark.parametrize("name", LAYERS)
def test_an_identity_gives_each_weight(name):
    make, n, k, dtype, _ = LAYERS[name]
    layer = make(n, k)
    result = autotune.matmul(torch.eye(k, dtype=dtype, device="cuda"), weight_of(layer))
    assert_within(result, layer.values.T, layer.values.T.abs() * formats.F32_TERMS)


def test_one_weight_serves_any_rows_and_outlives_its_tensors():
    layer = formats.int4("gptq", 1024, 2048)
    weight = weight_of(layer)
    layer.tensors["qweight"].zero_()
    for x in (normal(2048, dtype=F16), normal(4, 9, 2048, dtype=F16)[:, -4:], normal(700, 2056, dtype=F16)[:, 8:]):
        result = autotune.matmul(x, weight)
        assert result.shape == (*x.shape[:-1], 1024)
        check(result.reshape(-1, 1024), x.reshape(-1, 2048), layer)
    assert autotune.matmul(normal(0, 2048, dtype=F16), weight).shape == (0, 1024)


def test_nothing_is_written_outside_out():
    layer, x = formats.int4("compressed-tensors", 203, 640, has_zeros=False, scale_dtype=BF16), normal(3, 640)
    whole = torch.zeros(5, 211, dtype=BF16, device="cuda")
    check(autotune.matmul(x, weight_of(layer), whole[1:4, 3:206]), x, layer)
    whole[1:4, 3:206] = 0
    assert not whole.any()


def test_tensors_in_other_strides_and_types():
    layer, x = formats.mxfp4(203, 736), normal(3, 736)
    packed = layer.tensors["blocks"].flatten(-2).view(torch.float4_e2m1fn_x2)
    scales = layer.tensors["scales"].T.contiguous().T.view(torch.float8_e8m0fnu)
    check(autotune.matmul(x, autotune.Weight.from_checkpoint("mxfp4", weight=packed, weight_scale=scales)), x, layer)


@pytest.mark.parametrize(("activation", "m", "half"), [("swiglu", 3, 192), ("swiglu", 150, 320), ("geglu", 150, 164)])
@pytest.mark.parametrize("kind", ["bf16", "block", "int4"])
def test_a_gate(kind, activation, m, half):
    n, k, scales = 2 * half, 384, {}
    if kind == "block":
        (a, scale_a, left), (b, scale_b, right) = scaled(m, k, (1, 128)), scaled(n, k, (128, 128))
        b, scales, unit = b.T, {"scale_a": scale_a, "scale_b": scale_b.T}, formats.E4M3_TERMS
    elif kind == "int4":
        layer, a = formats.int4("awq", n, k, scale_dtype=BF16), normal(m, k)
        b, left, right, unit = weight_of(layer), a.double(), layer.values, formats.weight_terms(layer, BF16)
    else:
        a, b = normal(m, k), normal(n, k).T
        left, right, unit = a.double(), b.double().T, formats.F32_TERMS
    bias = normal(n)
    result = autotune.matmul(a, b, **scales, bias=bias, activation=activation, alpha=0.125)
    formats.assert_gated(result, left @ right.T / 8 + bias, sum_error(left, right.T, unit) / 8, activation)


def test_a_first_call_is_captured():
    layer, x, graph = formats.int4("gptq", 200, 8192), normal(3, 8192, dtype=F16), torch.cuda.CUDAGraph()
    weight = weight_of(layer)
    with torch.cuda.graph(graph):
        result = autotune.matmul(x, weight)
    for _ in range(2):
        x.normal_()
        graph.replay()
        check(result, x, layer)


def test_a_gradient_is_refused():
    weight = weight_of(formats.mxfp4(72, 96))
    with pytest.raises(ValueError, match="a requires a gradient"):
        autotune.matmul(normal(3, 96).requires_grad_(), weight)
    with pytest.raises(ValueError, match="scale_a requires a gradient"):
        autotune.matmul(e4m3(4, 16), e4m3(16, 16), scale_a=factors(4, 1).requires_grad_())


def test_cupy():
    cupy = pytest.importorskip("cupy")
    layer, x = formats.int4("awq", 200, 640), normal(3, 640, dtype=F16)
    weight = autotune.Weight.from_checkpoint(
        "awq", **{name: cupy.from_dlpack(each) for name, each in layer.tensors.items()}
    )
    check(torch.from_dlpack(autotune.matmul(cupy.from_dlpack(x), weight)), x, layer)
    check(autotune.matmul(x, weight), x, layer)


@pytest.mark.parametrize("scaling", ["row", "block"])
def test_pytorchs_scaled_mm_is_served(scaling, monkeypatch, capfd):
    if torch.cuda.get_device_capability()[0] != 9:
        pytest.skip("PyTorch gives these scales to cuBLASLt only on Hopper")
    import autotune.torch

    (a, scale_a, left), (b, scale_b, right) = (
        scaled(64, 512, SCALINGS[scaling][0]),
        scaled(384, 512, SCALINGS[scaling][1]),
    )
    scale_a = scale_a.T.contiguous().T if scaling == "block" else scale_a
    monkeypatch.setenv("AUTOTUNE_SERVE", "always")
    monkeypatch.setenv("AUTOTUNE_LOG", "1")
    autotune.torch.enable()
    try:
        result = torch._scaled_mm(a, b.T, scale_a, scale_b.T, out_dtype=BF16)
    finally:
        autotune.torch.disable()
    assert f"scaling={scaling}" in capfd.readouterr().err
    assert_within(result, left @ right.T, sum_error(left, right.T, formats.E4M3_TERMS))
