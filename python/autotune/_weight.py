"""autotune.Weight, a quantized layer's weights in the layout that the kernels read."""

from typing import Any, Literal, NamedTuple, NoReturn

from . import _checkpoints, _library
from ._arrays import Arrays, Sizes, Stream, address_of, arrays_of, held
from ._geometry import contiguous_strides, is_contiguous
from ._types import TYPES, U8

CheckpointLayout = Literal["compressed-tensors", "gptq", "awq", "mxfp4", "fp8"]

_CODES = ("none", "int4", "mxfp4", "e4m3")  # In the order of the constants in autotune.h.


class Stored(NamedTuple):
    """A weight's shape, and the fields of its autotune_weight_format."""

    shape: Sizes
    code: int
    group_size: int
    scale_dtype: int
    zero_points: int


class Weight:
    """Quantized weights of shape (N, K), or (G, N, K) for stacked experts. `matmul(x, weight)` is `x @ W.T`."""

    __slots__ = ("_memory", "_stored")

    def __init__(self, memory: Any, stored: Stored) -> None:
        """Private; use `from_checkpoint`."""
        self._memory, self._stored = memory, stored

    @classmethod
    def from_checkpoint(
        cls,
        layout: CheckpointLayout,
        *,
        group_size: int | None = None,
        weight_block_size: tuple[int, int] | list[int] | None = None,
        checkpoint_format: Literal["gptq", "gptq_v2"] | None = None,
        stream: Stream | int | None = None,
        **tensors: Any,
    ) -> "Weight":
        """Queues the reordering of a layer's tensors, which are PyTorch's or CuPy's and have their checkpoint's names.

        The other keywords are those of the model's quantization config. `group_size`, or for FP8 `weight_block_size`,
        is needed only where the shapes fit several. The tensors are not kept.
        """
        config = _checkpoints.Config(group_size, weight_block_size, checkpoint_format)
        layout_name, named = _checkpoints.name_tensors(layout, tensors)
        name, values = named["values"]
        arrays = _arrays_for(name, values)
        device = arrays.device_of(values, name)
        with arrays.using(device, address_of(stream)) as chosen:
            found = {}
            for role in named.keys() & {"values", "scales", "zeros"}:
                name, array = named[role]
                _, (dtype, its_device, shape, _) = arrays.view(array, name, chosen)
                if its_device != device:
                    raise ValueError(f"{named['values'][0]} is on GPU {device}, but {name} is on GPU {its_device}")
                found[role] = _checkpoints.Tensor(name, dtype, tuple(shape))
            shape, checkpoint = _checkpoints.describe(layout_name, found, named, config)
            *fields, size = checkpoint.format("zeros" in found)

            # A scale that all experts share is repeated, since the C API takes one for each.
            repeats = {"scales": shape[:-2] if found["scales"].elements < checkpoint.count else ()}
            packed = {role: _contiguous(arrays, *named[role], repeats.get(role, ()), chosen) for role in found}
            addresses = [packed[role][1] if role in packed else 0 for role in ("values", "scales", "zeros")]
            memory, address = arrays.empty(values, (size,), (1,), U8)
            _library.current().reorder(checkpoint, addresses[0], addresses[1], addresses[2], address, chosen)
        return cls(memory, Stored(shape, *fields))

    @property
    def shape(self) -> Sizes:
        return self._stored.shape

    @property
    def format(self) -> str:
        """As `--weights` and `tune(weights=...)` take it, such as "int4+g128+bf16+zeros"."""
        _, code, group_size, scale_dtype, zero_points = self._stored
        if (name := _CODES[code]) == "int4":
            return f"int4+g{group_size}+{TYPES[scale_dtype].name}{'+zeros' if zero_points else ''}"
        return name if name == "mxfp4" else f"{name}+g{group_size}"

    @property
    def nbytes(self) -> int:
        return int(self._memory.shape[0])

    def __repr__(self) -> str:
        return f"autotune.Weight(shape={self.shape}, format={self.format!r})"

    # A weight never changes, so copies of a model can share it.
    def __copy__(self) -> "Weight":
        return self

    def __deepcopy__(self, memo: object) -> "Weight":
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Weight cannot be saved, since its layout may change between releases; keep the checkpoint")


def _arrays_for(name: str, values: Any) -> Arrays:
    kind: type = type(values)
    arrays = arrays_of(kind)
    if not arrays.can_copy(kind):
        raise TypeError(f"{name} must be a PyTorch tensor or a CuPy array, not {kind.__name__}")
    return arrays


def _contiguous(arrays: Arrays, name: str, array: Any, repeats: Sizes, stream: int) -> tuple[Any, int]:
    """The array or a contiguous copy of it, with `repeats` as new leading axes, and its address."""
    address, (dtype, _, shape, strides) = held(name, arrays.view(array, name, stream))
    if not repeats and is_contiguous(shape, strides):
        return array, address
    if not arrays.can_copy(type(array)):
        raise ValueError(f"{name} must be contiguous, and have an entry for each expert")
    shape = (*repeats, *shape)
    copy, address = arrays.empty(array, shape, contiguous_strides(shape), dtype)
    copy[...] = array
    return copy, address
