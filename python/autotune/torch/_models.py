"""Routing a model's linear layers through the operators, and tuning what it calls."""

import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from .. import _library, _tuning
from .._matmul import Math, number_of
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
    """Makes each nn.Linear of the model a `Linear`, in place, and returns the model.

    Parameters, hooks and the state_dict stay as they are. Subclasses of nn.Linear are left alone.
    """
    number_of("math", math or "fma", Math)
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear
        if type(module) is Linear:
            module.math = math
    return model


def tune(
    model: Callable[..., Any],
    example_inputs: Tensor | Sequence[Any] | Mapping[str, Any],
    *,
    backward: bool = False,
    **options: Any,
) -> list[_tuning.Result]:
    """Runs the model once, and tunes those of its calls of autotune that have no winner of their own.

    With `backward` it also takes the gradients, and leaves `.grad` alone. The options are those of `autotune.tune`.
    No other thread may capture a graph with autotune meanwhile.
    """
    kinds = {type(module) for module in model.modules()} if isinstance(model, nn.Module) else set()
    if nn.Linear in kinds and Linear not in kinds:
        warnings.warn("the model's linear layers do not use autotune; call autotune.torch.patch first", stacklevel=2)
    with tempfile.TemporaryDirectory() as folder:
        workload = Path(folder) / "calls.csv"
        with _library.recording(workload):
            try:
                _run_once(model, example_inputs, backward)
            finally:
                for device in _devices_in_use():
                    torch.cuda.synchronize(device)
        if not workload.exists():
            return []
        torch.cuda.empty_cache()  # The tuner is another process.
        if "devices" not in options:
            options.setdefault("device", _devices_in_use()[0])
        return _tuning.tune(workload=workload, **options)


def _devices_in_use() -> list[int]:
    return [device for device in range(torch.cuda.device_count()) if torch.cuda.memory_reserved(device) > 0]


def _run_once(model: Callable[..., Any], inputs: Tensor | Sequence[Any] | Mapping[str, Any], backward: bool) -> None:
    # A compiled model could capture a graph, which would outlive the recording library.
    with torch.set_grad_enabled(backward), torch.compiler.set_stance("force_eager"):
        result = (
            model(**inputs)
            if isinstance(inputs, Mapping)
            else model(inputs)
            if isinstance(inputs, Tensor)
            else model(*inputs)
        )
        if backward:
            parameters = list(model.parameters()) if isinstance(model, nn.Module) else []
            outputs, sources = (
                [each for each in tree_leaves(tree) if isinstance(each, Tensor) and each.requires_grad]
                for tree in (result, [inputs, parameters])
            )
            torch.autograd.grad(outputs, sources, [torch.ones_like(each) for each in outputs], allow_unused=True)
