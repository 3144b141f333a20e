"""Random quantized layers in each checkpoint layout, with their values in FP64. This shares no code with autotune."""

from typing import NamedTuple

import torch

E2M1 = (0, 0.5, 1, 1.5, 2, 3, 4, 6)
AWQ_COLUMNS = (0, 2, 4, 6, 1, 3, 5, 7)  # The column that each nibble of a word holds.


class Layer(NamedTuple):
    layout: str
    tensors: dict
    values: torch.Tensor  # (..., N, K)


def blocks(length, size):
    return -(-length // size)


def spread(scales, shape, size):
    """A value for each element of the last two axes, from one for each block of `size`."""
    rows, columns = (
        torch.arange(length, device=scales.device) // each for length, each in zip(shape, size, strict=True)
    )
    return scales.double()[..., rows[:, None], columns]


def words(nibbles, order=range(8)):
    """Packs the last axis into int32, the low nibble first."""
    padded = torch.nn.functional.pad(nibbles, (0, -nibbles.shape[-1] % 8)).unflatten(-1, (-1, 8))
    unsigned = sum(padded[..., column] << 4 * nibble for nibble, column in enumerate(order))
    return (unsigned - (unsigned >> 31 << 32)).to(torch.int32).contiguous()


def factors(*shape, device="cuda"):
    """Scales that differ enough for a misplaced one to show."""
    return torch.rand(shape, device=device) * 1.5 + 0.25


def e4m3(*shape, device="cuda"):
    return torch.randn(shape, device=device).to(torch.float8_e4m3fn)


def int4(layout, *shape, group=128, scale_dtype=torch.float16, has_zeros=True, device="cuda"):
    *experts, n, k = shape
    counts = (*experts, n, blocks(k, group))
    codes = torch.randint(16, shape, device=device)
    zeros = torch.randint(16, counts, device=device) if has_zeros else torch.full(counts, 8, device=device)
    scales = (factors(*counts, device=device) / 32 * (torch.randint(2, counts, device=device) * 2 - 1)).to(scale_dtype)
    values = (codes - spread(zeros, (n, k), (1, group))) * spread(scales, (n, k), (1, group))
    if layout == "compressed-tensors":
        tensors = {"weight_packed": words(codes), "weight_scale": scales, "weight_shape": torch.tensor([n, k])}
        tensors["weight_zero_point"] = words(zeros.mT).mT.contiguous() if has_zeros else None
    elif layout == "awq":
        tensors = {"qweight": words(codes.mT, AWQ_COLUMNS), "scales": scales.mT.contiguous()}
        tensors["qzeros"] = words(zeros.mT, AWQ_COLUMNS) if has_zeros else None
    else:
        tensors = {"qweight": words(codes).mT.contiguous(), "scales": scales.mT.contiguous()}
        tensors["qzeros"] = words((zeros.mT - int(layout == "gptq")) % 16) if has_zeros else None
        tensors["g_idx"] = (torch.arange(k, device=device) // group).int().expand(*experts, k)
        tensors["checkpoint_format"], layout = layout, "gptq"
    return Layer(layout, tensors, values)


def mxfp4(*shape, device="cuda"):
    *experts, n, k = shape
    codes = torch.randint(16, shape, device=device)
    exponents = torch.randint(120, 127, (*experts, n, k // 32), device=device)
    magnitudes = torch.tensor(E2M1, dtype=torch.float64, device=device)[codes % 8]
    values = torch.where(codes < 8, magnitudes, -magnitudes) * 2 ** spread(exponents - 127, (n, k), (1, 32))
    pairs = (codes[..., 0::2] + 16 * codes[..., 1::2]).to(torch.uint8)
    return Layer("mxfp4", {"blocks": pairs.unflatten(-1, (-1, 16)), "scales": exponents.to(torch.uint8)}, values)


def fp8(*shape, block=(128, 128), scale_dtype=torch.float32, device="cuda"):
    """A size of None in `block` means the whole axis."""
    *experts, n, k = shape
    size = block[0] or n, block[1] or k
    weight = e4m3(*shape, device=device)
    scales = (factors(*experts, blocks(n, size[0]), blocks(k, size[1]), device=device) / 8).to(scale_dtype)
    values = weight.double() * spread(scales, (n, k), size)
    if block == (None, None):
        scales = scales.reshape(experts)
    return Layer("fp8", {"weight": weight, "weight_scale_inv" if block[1] else "weight_scale": scales}, values)


def gated(product, activation):
    gate, linear = product.chunk(2, -1)
    functional = torch.nn.functional
    return (functional.silu(gate) if activation == "swiglu" else functional.gelu(gate, approximate="tanh")) * linear


def rounding(dtype):
    return torch.finfo(dtype).eps / 2


def sum_error(a, b, unit):
    """A bound on each element of `a @ b` if every term has a relative error of up to `unit`, and those are independent.

    It is seven standard deviations. A single misplaced term or scale is usually larger.
    """
    return 4 * unit * (a.double().square() @ b.double().square()).sqrt()


def assert_within(result, expected, error):
    """`error` bounds each element before it is rounded to the result's type."""
    assert result.shape == expected.shape
    info = torch.finfo(result.dtype)
    allowed = error + (expected.abs() + info.smallest_normal) * info.eps * 0.51
    is_wrong = ~((result.double() - expected).abs() <= allowed)
    places = is_wrong.nonzero()
    assert len(places) == 0, (
        f"{len(places)} of {result.numel()} elements differ, between {places.amin(0).tolist()} and "
        f"{places.amax(0).tolist()}: {result[is_wrong][:4].tolist()} for {expected[is_wrong][:4].tolist()}"
    )


def assert_gated(result, product, error, activation):
    """Neither activation's slope exceeds 1.13. The kernels may approximate the exponential."""
    (gate, linear), (gate_error, linear_error) = product.chunk(2, -1), error.chunk(2, -1)
    carried = 1.13 * gate_error * (linear.abs() + linear_error) + gate.abs() * linear_error
    assert_within(result, gated(product, activation), carried + 1e-5 * (gate * linear).abs())


# The relative error of a term. Hopper adds e4m3 products with 13 bits of fraction, and truncates.
F32_TERMS, E4M3_TERMS = 2**-17, 2**-9


def weight_terms(layer, dtype):
    """A kernel may round each dequantized weight to the activations' type if the scales have that type."""
    scales = next(each for name, each in layer.tensors.items() if "scale" in name)
    return F32_TERMS + (rounding(dtype) if scales.dtype == dtype else 0)
