"""autotune::matmul and autotune::linear, and the functions that choose between them and PyTorch's own."""

from functools import cache
from math import prod
from typing import Any

import torch
from torch import Tensor

from .. import _matmul
from .._matmul import Math

_DTYPES = (torch.float32, torch.float16, torch.bfloat16)

torch.library.define(
    "autotune::matmul", "(Tensor a, Tensor b, str? math=None) -> Tensor", tags=[torch.Tag.pt2_compliant_tag]
)
torch.library.define(
    "autotune::linear",
    "(Tensor input, Tensor weight, Tensor? bias=None, str? math=None) -> Tensor",
    tags=[torch.Tag.pt2_compliant_tag],
)
_MATMUL = torch.ops.autotune.matmul.default
_LINEAR = torch.ops.autotune.linear.default


def matmul(a: Tensor, b: Tensor, *, math: Math | None = None) -> Tensor:
    """As torch.matmul. `math` is what f32 permits; None means tf32 if PyTorch is allowed that, and otherwise fma."""
    if _is_plain(a) and _is_plain(b) and a.dim() > 0 and b.dim() > 0:
        a, b = _autocast(a), _autocast(b)
        if a.dtype == b.dtype:
            product: Tensor = _MATMUL(
                a.unsqueeze(0) if a.dim() == 1 else a, b.unsqueeze(1) if b.dim() == 1 else b, math
            )
            product = product.squeeze(-2) if a.dim() == 1 else product
            return product.squeeze(-1) if b.dim() == 1 else product
    return torch.matmul(a, b)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None, *, math: Math | None = None) -> Tensor:
    """As torch.nn.functional.linear, with `math` as for `matmul`."""
    has_usual_bias = bias is None or (_is_plain(bias) and bias.shape == weight.shape[:1])
    if _is_plain(input) and _is_plain(weight) and input.dim() > 0 and weight.dim() == 2 and has_usual_bias:
        input, weight, bias = _autocast(input), _autocast(weight), None if bias is None else _autocast(bias)
        if input.dtype == weight.dtype and (bias is None or bias.dtype == weight.dtype):
            output: Tensor = _LINEAR(input, weight, bias, math)
            return output
    return torch.nn.functional.linear(input, weight, bias)


@cache
def _capability(device: int) -> tuple[int, int]:
    return (0, 0) if torch.version.hip else torch.cuda.get_device_capability(device)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _is_supported(device: int) -> bool:
    return _capability(device) >= (7, 5)


def _is_plain(tensor: Tensor) -> bool:
    # The operators have no rules for torch.func, nor forward derivatives, which PyTorch would take to be zero.
    is_transformed = torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0
    return (
        type(tensor) in (Tensor, torch.nn.Parameter)
        and tensor.is_cuda
        and _is_supported(tensor.device.index)
        and tensor.dtype in _DTYPES
        and tensor.layout == torch.strided
        and not tensor.is_nested
        and not is_transformed
    )


def _autocast(tensor: Tensor) -> Tensor:
    return tensor.to(torch.get_autocast_dtype("cuda")) if torch.is_autocast_enabled("cuda") else tensor


def _permitted(math: Math | None, tensor: Tensor) -> Math:
    if math is not None:
        return math
    return "tf32" if tensor.dtype == torch.float32 and torch.backends.cuda.matmul.fp32_precision == "tf32" else "fma"


def _run_matmul(a: Tensor, b: Tensor, math: Math | None = None) -> Tensor:
    return _matmul.matmul(a, b, math=_permitted(math, a))


def _run_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, math: Math | None = None) -> Tensor:
    return _matmul.matmul(x, weight.t(), bias=None if bias is None else bias.contiguous(), math=_permitted(math, x))


def _shape_matmul(a: Tensor, b: Tensor, math: Math | None = None) -> Tensor:
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])  # type: ignore[no-untyped-call]
    return a.new_empty((*batch, a.shape[-2], b.shape[-1]))


def _shape_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, math: Math | None = None) -> Tensor:
    return x.new_empty((*x.shape[:-1], weight.shape[0]))


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    # Each factor is needed only for the other's gradient. A frozen layer must not keep its input alive.
    left, right, ctx.math = inputs[0], inputs[1], inputs[-1]
    ctx.has_bias_gradient = isinstance(inputs[2], Tensor) and inputs[2].requires_grad
    ctx.shapes = left.shape, right.shape
    ctx.save_for_backward(left if right.requires_grad else None, right if left.requires_grad else None)


def _rows(tensor: Tensor) -> Tensor:
    return tensor.reshape(prod(tensor.shape[:-1]), tensor.shape[-1])


def _differentiate_matmul(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    (a, b), (a_shape, b_shape) = ctx.saved_tensors, ctx.shapes
    of_a = None if b is None else _MATMUL(gradient, b.mT, ctx.math).sum_to_size(a_shape)
    if a is None:
        return of_a, None, None
    if len(b_shape) == 2:  # One product then sums over the batches too.
        a, gradient = _rows(a), _rows(gradient)
    return of_a, _MATMUL(a.mT, gradient, ctx.math).sum_to_size(b_shape), None


def _differentiate_linear(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    x, weight = ctx.saved_tensors
    rows = _rows(gradient).contiguous()  # So that the layouts are those that were tuned, whatever the loss is.
    return (
        None if weight is None else _MATMUL(rows, weight, ctx.math).view(ctx.shapes[0]),
        None if x is None else _MATMUL(rows.t(), _rows(x), ctx.math),
        rows.sum(0) if ctx.has_bias_gradient else None,
        None,
    )


for _name, _run, _shape, _differentiate in (
    ("autotune::matmul", _run_matmul, _shape_matmul, _differentiate_matmul),
    ("autotune::linear", _run_linear, _shape_linear, _differentiate_linear),
):
    torch.library.impl(_name, "cuda", _run)
    torch.library.register_fake(_name, _shape)
    torch.library.register_autograd(_name, _differentiate, setup_context=_save)
