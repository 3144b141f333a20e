"""`matmul` and `linear`, which are PyTorch's own unless they are given a math.

That math must reach the backward pass and compiled graphs too, so the operators autotune::matmul and autotune::linear
carry it. They run PyTorch's products, which the drop-in serves.
"""

from functools import cache
from math import prod
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .. import _matmul
from .._matmul import Math
from ._drop_in import enable_by_default, with_math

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

_SINGLES = (torch.float32, torch.complex64)  # PyTorch may ask cuBLAS for TF32 in these.
_WITH_MATHS = (*_SINGLES, torch.float64, torch.complex128)


def matmul(a: Tensor, b: Tensor, *, math: Math | None = None) -> Tensor:
    """As torch.matmul. `math` is what f32, f64 and complex types permit; None means what PyTorch and `enable` do."""
    enable_by_default()
    if math is None or not (_takes_math(a) and _takes_math(b) and a.dim() > 0 and b.dim() > 0):
        return torch.matmul(a, b)
    if _is_watched(math):
        return with_math(math, torch.matmul, a, b)
    product = _product(a.unsqueeze(0) if a.dim() == 1 else a, b.unsqueeze(1) if b.dim() == 1 else b, math)
    product = product.squeeze(-2) if a.dim() == 1 else product
    return product.squeeze(-1) if b.dim() == 1 else product


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None, *, math: Math | None = None) -> Tensor:
    """As torch.nn.functional.linear, with `math` as for `matmul`."""
    enable_by_default()
    if math is None or not (_takes_math(input) and _takes_math(weight) and input.dim() > 0 and weight.dim() == 2):
        return functional.linear(input, weight, bias)
    if bias is not None and not (_takes_math(bias) and bias.shape == weight.shape[:1]):
        return functional.linear(input, weight, bias)
    if _is_watched(math):
        return with_math(math, functional.linear, input, weight, bias)
    output: Tensor = _LINEAR(_evenly_spaced(input) if _is_trained(weight) else input, weight, bias, math)
    return output


@cache
def _has_kernels(device: torch.device) -> bool:
    return device.type == "cuda" and not torch.version.hip and torch.cuda.get_device_capability(device) >= (7, 5)


# Dynamo calls this function instead of tracing it. If traced, is_exporting would be true under torch.compile too.
@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _is_served(device: torch.device) -> bool:
    return _has_kernels(device) and not torch.compiler.is_exporting()


def _takes_math(tensor: Tensor) -> bool:
    # The operators have no rules for torch.func, nor forward derivatives, which PyTorch would take to be zero.
    is_transformed = torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0
    return (
        type(tensor) in (Tensor, torch.nn.Parameter)
        and _is_served(tensor.device)
        and tensor.dtype in _WITH_MATHS
        and not torch.is_autocast_enabled(tensor.device.type)
        and tensor.layout == torch.strided
        and not tensor.is_nested
        and not is_transformed
    )


def _is_watched(math: Math) -> bool:
    """Whether a dispatch mode, such as a selective checkpoint's, is looking for PyTorch's own operators."""
    return not torch.compiler.is_compiling() and torch._C._len_torch_dispatch_stack() > 0 and not _is_stricter(math)


def _is_stricter(math: Math | None) -> bool:
    """Whether cuBLAS would be less exact than `math`, since PyTorch would ask it for TF32."""
    return math not in (None, "tf32") and torch.backends.cuda.matmul.fp32_precision == "tf32"


def _is_trained(tensor: Tensor) -> bool:
    return tensor.requires_grad and torch.is_grad_enabled()


def _evenly_spaced(batch: Tensor) -> Tensor:
    """The batch, copied unless its rows can be viewed as one matrix, as the gradient of a shared operand needs.

    The forward and backward passes then use one copy, and a slice does not keep the tensor that it is cut from alive.
    """
    return batch if batch.dim() <= 2 or batch.is_contiguous() else _rows(batch).view(batch.shape)


def _product(a: Tensor, b: Tensor, math: Math | None) -> Tensor:
    if _is_trained(a) and prod(a.shape[:-2]) == 1 and prod(b.shape[:-2]) > 1:
        # As a linear layer on the columns of b, all three products share one transposed copy of b and of the gradient.
        product: Tensor = _LINEAR(_rows(b.mT), _rows(a), None, math)
        return product.view(*[1] * (a.dim() - b.dim()), *b.shape[:-2], b.shape[-1], a.shape[-2]).mT.contiguous()
    a = _evenly_spaced(a) if _is_trained(b) and prod(b.shape[:-2]) == 1 else a
    return _MATMUL(a, b, math)  # type: ignore[no-any-return]


def _as_own(output: Tensor) -> Tensor:
    """Contiguous, and not marked as a view: autograd forbids in-place changes to a view that an operator returns."""
    own: Tensor = torch.ops.aten._unsafe_view(output.contiguous(), output.shape)
    return own


def _run_matmul(a: Tensor, b: Tensor, math: Math | None = None) -> Tensor:
    if math is not None and a.dtype in _SINGLES and _is_stricter(math):
        return _matmul.matmul(a, b, math=math)
    with torch._C._DisableAutocast():
        return _as_own(with_math(math, torch.matmul, a, b))


def _run_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, math: Math | None = None) -> Tensor:
    if math is not None and x.dtype in _SINGLES and _is_stricter(math):
        return _matmul.matmul(x, weight.t(), bias=None if bias is None else bias.contiguous(), math=math)
    with torch._C._DisableAutocast():
        # PyTorch would run rows that are not evenly spaced as a batch, which reads the weight for each.
        return _as_own(with_math(math, functional.linear, _evenly_spaced(x), weight, bias))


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


def _summed_product(a: Tensor, b: Tensor, shape: torch.Size, math: Math | None) -> Tensor:
    """`(a @ b).sum_to_size(shape)`. The summed batch axes are folded into K, so that one product sums over them too."""
    count = max(a.dim(), b.dim()) - 2
    a, b = (each[(None,) * (count + 2 - each.dim())] for each in (a, b))
    sizes = (*[1] * (count + 2 - len(shape)), *shape)
    summed = [axis for axis in range(count) if sizes[axis] == 1 and a.shape[axis] != 1]
    if summed:
        kept = [axis for axis in range(count) if axis not in summed]
        moved = [each.permute(*kept, *summed, -2, -1) for each in (a.mT, b)]
        copied = sum(each.numel() for each in moved if not each.is_contiguous())
        if prod(shape[:-2]) == 1 or copied <= prod(shape) * prod([a.shape[axis] for axis in summed]):
            a, b = (each.flatten(len(kept), -2) for each in moved)
            return _MATMUL(a.mT, b, math).view(shape)  # type: ignore[no-any-return]
    return _MATMUL(a, b, math).sum_to_size(shape)  # type: ignore[no-any-return]


def _differentiate_matmul(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    (a, b), (a_shape, b_shape) = ctx.saved_tensors, ctx.shapes
    return (
        None if b is None else _summed_product(gradient, b.mH, a_shape, ctx.math),
        None if a is None else _summed_product(a.mH, gradient, b_shape, ctx.math),
        None,
    )


def _differentiate_linear(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    x, weight = ctx.saved_tensors
    rows = _rows(gradient).contiguous()  # So that the layouts are those that were tuned, whatever the loss is.
    return (
        None if weight is None else _MATMUL(rows, weight.conj(), ctx.math).view(ctx.shapes[0]),
        None if x is None else _MATMUL(rows.t(), _rows(x).conj(), ctx.math),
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
