"""Giving a model's linear layers a math of their own, and tuning what a model calls."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from .. import _library, _tuning
from .._matmul import Math, number_of
from . import _drop_in
from ._operators import linear

M = TypeVar("M", bound=nn.Module)


class Linear(nn.Linear):
    """A linear layer that runs `autotune.torch.linear`."""

    math: Math | None = None

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias, math=self.math)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, autotune=True, math={self.math!r}"


def patch(model: M, *, math: Math | None = None) -> M:
    """Calls `enable`, makes each nn.Linear of the model a `Linear` with this math, in place, and returns the model.

    Parameters, hooks and the state_dict stay as they are. Subclasses of nn.Linear are left alone.
    """
    number_of("math", math or "fma", Math)
    _drop_in.resume()
    missed = []
    for name, module in model.named_modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear
        if type(module) is Linear:
            module.math = math
        if _bypasses_linear(module):
            missed.append(name or "the model itself")
    if math is not None and missed:
        names = ", ".join(missed[:5]) + (f" and {len(missed) - 5} more" if len(missed) > 5 else "")
        warnings.warn(f"math={math!r} does not reach {names}; autotune.torch.enable(math=...) does", stacklevel=2)
    return model


def _bypasses_linear(module: nn.Module) -> bool:
    """Whether the module has a product that does not go through `Linear.forward`, as when a hook has replaced that."""
    if isinstance(module, nn.Linear):
        return type(module) is not Linear or "forward" in vars(module)
    return isinstance(module, nn.TransformerEncoderLayer) or type(module).__name__ == "Conv1D"


def tune(
    model: Callable[..., Any],
    example_inputs: Tensor | Sequence[Any] | Mapping[str, Any],
    *,
    backward: bool = False,
    **options: Any,
) -> list[_tuning.Result]:
    """Runs the model once, and tunes those of its products that have not been measured on this GPU.

    With `backward` it also takes the gradients, and leaves `.grad` alone. The options are those of `autotune.tune`.
    """
    _drop_in.enable_by_default()
    with _library.recording() as workload:
        outputs = _run_once(model, example_inputs, backward)
    device = next((each.device.index for each in outputs + _tensors(example_inputs) if each.is_cuda), None)
    if "devices" not in options:
        options.setdefault("device", device)
    del outputs
    torch.cuda.empty_cache()  # The tuner is another process.

    # Each operation is recorded in files of its own, and one run of the tuner reads those of all the built-in ones.
    own_files = {workload.with_suffix(f".{name}.csv"): manifest for name, manifest in _library.manifests.items()}
    operations = dict.fromkeys(own_files.get(path) for path in sorted(workload.parent.glob("*.csv")))
    if not operations:
        warnings.warn(
            "there is nothing to tune: the model's products are tuned already, are not on a GPU, or are of types that "
            "autotune lacks, or autotune.torch is disabled",
            stacklevel=2,
        )
    return [result for kernel in operations for result in _tuning.tune(workload=workload, kernel=kernel, **options)]


def _tensors(tree: Any) -> list[Tensor]:
    return [each for each in tree_leaves(tree) if isinstance(each, Tensor)]


def _leaves(outputs: list[Tensor]) -> list[Tensor]:
    """The tensors that a backward pass from these would give gradients to."""
    seen: set[Any] = set()
    waiting: list[Any] = [each.grad_fn for each in outputs]
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    return [node.variable for node in seen if hasattr(node, "variable")]


def _run_once(model: Callable[..., Any], inputs: Any, backward: bool) -> list[Tensor]:
    # Replaying a compiled model's CUDA graph would make no call to record.
    with torch.set_grad_enabled(backward), torch.compiler.set_stance("force_eager"):
        if isinstance(inputs, Mapping):
            outputs = _tensors(model(**inputs))
        else:
            outputs = _tensors(model(inputs) if isinstance(inputs, Tensor) else model(*inputs))
    if backward:
        ends = [each for each in outputs if each.grad_fn is not None]
        if not ends:
            raise ValueError(
                "with backward, the model must return a tensor that needs a gradient, or a tuple or dict with one"
            )
        torch.autograd.grad(ends, _leaves(ends), [torch.ones_like(each) for each in ends], allow_unused=True)
    return outputs
