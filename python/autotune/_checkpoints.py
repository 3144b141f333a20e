"""Works out a quantized layer's sizes from its checkpoint's tensors, and refuses what the kernels cannot read."""

import math
import warnings
from collections.abc import Mapping, Sequence, Sized
from numbers import Integral
from typing import Any, NamedTuple

from ._arrays import Sizes
from ._geometry import ceil_div
from ._native import Checkpoint
from ._types import BF16, E4M3, F16, F32, I16, I32, SCALE_BLOCK, TYPES, U8, U32

Named = dict[str, tuple[str, Any]]  # By role: the tensor's name in the checkpoint, and the tensor.

_COMPRESSED_TENSORS, _GPTQ, _GPTQ_V2, _AWQ, _MXFP4, _FP8 = range(6)  # As in autotune.h.
_NIBBLES = 8  # In a 32-bit word.
_SMALLEST_GROUP = 32
_FEWEST_TELLING_VALUES = 1024  # The mean of fewer is too uncertain to show GPTQ's version.
_CLUSTERED_VARIANCE = 18  # Of 4-bit values. Normal weights give 5 to 14, and evenly spread values 21.
_WORDS, _FLOATS = (I32, U32), (F16, BF16, F32)

# The names that a tensor may have in each layout, by its role. Every layout needs values and scales.
_NAMES: dict[str, dict[str, tuple[str, ...]]] = {
    "compressed-tensors": {
        "values": ("weight_packed",),
        "scales": ("weight_scale",),
        "zeros": ("weight_zero_point",),
        "order": ("weight_g_idx",),
        "shape": ("weight_shape",),
    },
    "gptq": {"values": ("qweight",), "scales": ("scales",), "zeros": ("qzeros",), "order": ("g_idx",)},
    "awq": {"values": ("qweight",), "scales": ("scales",), "zeros": ("qzeros",)},
    "mxfp4": {"values": ("blocks", "weight", "weight_packed"), "scales": ("scales", "weight_scale")},
    "fp8": {"values": ("weight",), "scales": ("weight_scale_inv", "weight_scale")},
}
_ACTIVATION_SCALES = ("input_scale", "activation_scale")
_NVFP4_NAMES = ("weight_global_scale", "weight_scale_2")
_NOT_NVFP4 = "NVFP4 weights are not supported; of 4-bit floats only MXFP4 is, with e8m0 scales for groups of 32"


class Config(NamedTuple):
    group_size: int | None
    weight_block_size: Sequence[int] | None
    checkpoint_format: str | None


class Tensor(NamedTuple):
    name: str
    dtype: int
    shape: Sizes

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    def require_type(self, *allowed: int) -> None:
        if self.dtype not in allowed:
            names = " or ".join(TYPES[each].name for each in allowed)
            raise TypeError(f"{self.name} is {TYPES[self.dtype].name}, but must be {names}")

    def require_shape(self, *shape: int) -> None:
        if self.shape != shape:
            raise ValueError(f"{self.name} has shape {self.shape}, but the other tensors need {shape}")

    def as_matrices(self) -> tuple[Sizes, int, int]:
        """The experts' axis, if there is one, then the rows and the columns."""
        if len(self.shape) not in (2, 3) or 0 in self.shape:
            raise ValueError(f"{self.name} has shape {self.shape}, but must be a matrix or a stack of them")
        return self.shape[:-2], self.shape[-2], self.shape[-1]


def _type_name(array: Any) -> str:
    return str(getattr(array, "dtype", "")).removeprefix("torch.")


def name_tensors(layout: str, tensors: Mapping[str, Any]) -> tuple[str, Named]:
    """The layout that the tensors are in, and the tensors by their roles."""
    if layout not in _NAMES:
        raise ValueError(
            _NOT_NVFP4 if layout == "nvfp4" else f"the layout {layout!r} is not supported; {tuple(_NAMES)} are"
        )
    # Activations are not quantized here, so the scale that would quantize them is not needed.
    given = {name: each for name, each in tensors.items() if each is not None and name not in _ACTIVATION_SCALES}
    if given.keys() & _NVFP4_NAMES:
        raise ValueError(_NOT_NVFP4)
    if layout == "compressed-tensors":  # Its name covers these two formats too.
        if _type_name(given.get("weight")).startswith("float8"):
            layout = "fp8"
        elif _type_name(given.get("weight_packed")) == "uint8":
            layout = "mxfp4"
        elif _type_name(given.get("weight")) == "int8":
            raise ValueError("int8 compressed-tensors weights are not supported, only packed 4-bit integers")

    named: Named = {}
    for name, array in given.items():
        # gpt-oss puts a projection's name first, as in down_proj_blocks.
        word = name.rpartition("_")[2] if layout == "mxfp4" and name.endswith(("_blocks", "_scales")) else name
        role = next((role for role, names in _NAMES[layout].items() if word in names), None)
        if role is None:
            known = ", ".join(each for names in _NAMES[layout].values() for each in names)
            advice = "pass it to matmul" if name.endswith("bias") else f"its tensors are {known}"
            raise ValueError(f"{name} is no part of a weight in the layout {layout!r}; {advice}")
        if role in named:
            raise ValueError(f"{named[role][0]} and {name} are two names for one tensor; give one of them")
        named[role] = name, _in_known_type(array, layout)
    for role in ("values", "scales"):
        if role not in named:
            raise ValueError(f"the layout {layout!r} needs {' or '.join(_NAMES[layout][role])}")
    return layout, named


def _in_known_type(array: Any, layout: str) -> Any:
    """PyTorch has types for e8m0 and for pairs of e2m1, which most checkpoints store as uint8."""
    if str(getattr(array, "dtype", "")) not in ("torch.float8_e8m0fnu", "torch.float4_e2m1fn_x2"):
        return array
    import torch

    return array.float() if layout == "fp8" and array.dtype == torch.float8_e8m0fnu else array.view(torch.uint8)


def describe(layout: str, found: Mapping[str, Tensor], named: Named, config: Config) -> tuple[Sizes, Checkpoint]:
    """The weight's shape and its description. Only a g_idx, a weight_shape and GPTQ's checks make the host wait."""
    if config.checkpoint_format not in ((None, "gptq", "gptq_v2") if layout == "gptq" else (None,)):
        raise ValueError(f"checkpoint_format {config.checkpoint_format!r} is not supported for the layout {layout!r}")
    is_pair = isinstance(config.weight_block_size, Sized) and len(config.weight_block_size) == 2
    if config.weight_block_size is not None and not (layout == "fp8" and is_pair):
        raise ValueError("weight_block_size is for FP8, and gives the outputs and the inputs that share a scale")
    for size in (config.group_size, *(config.weight_block_size or ())):
        if not isinstance(size, Integral | None):
            raise TypeError(f"the size of a group or a block must be an integer, not {size!r}")
    checkpoint = Checkpoint()
    values, scales = found["values"], found["scales"]
    if layout == "mxfp4":
        shape = _read_mxfp4(checkpoint, values, scales, config)
    elif layout == "fp8":
        shape = _read_fp8(checkpoint, values, scales, config)
    else:
        order = named.get("order")
        indices = _rows_of(*order) if order else []
        read = {"compressed-tensors": _read_compressed_tensors, "gptq": _read_gptq, "awq": _read_awq}[layout]
        stated = _stated_shape(*named["shape"]) if "shape" in named else None
        checkpoint.layout, shape, groups = read(values, scales, found.get("zeros"), stated)
        if config.checkpoint_format == "gptq_v2":
            checkpoint.layout = _GPTQ_V2
        elif layout == "gptq" and "zeros" in named:
            if config.checkpoint_format is None:
                _require_version_1(*named["zeros"], named["values"][1])
            _require_no_borrows(*named["zeros"], named["values"][1])
        # An empty g_idx, or one of -1, was never filled in.
        indices = [row for row in indices if any(index != -1 for index in row)]
        group_size = config.group_size
        if order and indices:
            shape, group_size = _check_order(order[0], indices, shape, group_size)
        checkpoint.scale_k = _block_size("group_size", scales, shape[-1], groups, group_size)
    if layout != "mxfp4":
        scales.require_type(*_FLOATS)
        checkpoint.scale_dtype = scales.dtype
    if checkpoint.scale_k < shape[-1] and checkpoint.scale_k % _SMALLEST_GROUP:
        raise ValueError(
            f"groups of {checkpoint.scale_k} inputs are not supported; they must be a multiple of {_SMALLEST_GROUP}"
        )
    checkpoint.count, checkpoint.n, checkpoint.k = math.prod(shape[:-2]), shape[-2], shape[-1]
    return shape, checkpoint


def _rows_of(name: str, integers: Any) -> list[list[int]]:
    """A vector's values, or a vector's for each expert."""
    listed = integers.tolist() if hasattr(integers, "tolist") else integers
    if isinstance(listed, Sequence):
        rows = listed if listed and isinstance(listed[0], Sequence) else [listed]
        if all(isinstance(each, int) for row in rows for each in row):
            return [list(row) for row in rows]
    raise TypeError(f"{name} must be a vector of integers, or one for each expert")


def _stated_shape(name: str, tensor: Any) -> Sizes:
    first, *others = _rows_of(name, tensor)
    if len(first) not in (2, 3) or any(each != first for each in others):
        raise ValueError(f"{name} must give N and K, and the same for each expert")
    return tuple(first[-2:])


def _require_four_bits(name: str, length: int, words: int, owner: str) -> None:
    if words != ceil_div(length, _NIBBLES):
        bits = next((bits for bits in (8, 2, 3, 5, 6, 7, 1) if words == ceil_div(length * bits, 32)), None)
        if bits is None:
            raise ValueError(f"{name} has {words} words for {length} values, which take {ceil_div(length, _NIBBLES)}")
        raise ValueError(f"{bits}-bit {owner} weights are not supported, only 4-bit ones")


def _read_compressed_tensors(
    values: Tensor, scales: Tensor, zeros: Tensor | None, stated: Sizes | None
) -> tuple[int, Sizes, int]:
    """Each of these three gives the layout's number, the weight's shape, and the number of groups along K."""
    values.require_type(*_WORDS)
    experts, n, words = values.as_matrices()
    k = stated[1] if stated else words * _NIBBLES
    if stated and stated[0] != n:
        raise ValueError(f"weight_shape is {stated}, but {values.name} has {n} rows")
    _require_four_bits(values.name, k, words, "compressed-tensors")
    groups = scales.as_matrices()[2]
    scales.require_shape(*experts, n, groups)
    if zeros:
        zeros.require_type(*_WORDS)
        _require_four_bits(zeros.name, n, zeros.as_matrices()[1], "compressed-tensors")
        zeros.require_shape(*experts, ceil_div(n, _NIBBLES), groups)
    return _COMPRESSED_TENSORS, (*experts, n, k), groups


def _read_gptq(values: Tensor, scales: Tensor, zeros: Tensor | None, stated: Sizes | None) -> tuple[int, Sizes, int]:
    values.require_type(*_WORDS)
    experts, words, n = values.as_matrices()
    groups = scales.as_matrices()[1]
    scales.require_shape(*experts, groups, n)
    if zeros:
        zeros.require_type(*_WORDS)
        _require_four_bits(zeros.name, n, zeros.as_matrices()[2], "GPTQ")
        zeros.require_shape(*experts, groups, ceil_div(n, _NIBBLES))
    return _GPTQ, (*experts, n, words * _NIBBLES), groups


def _signed(words: Any) -> Any:
    """PyTorch has few operations on unsigned words."""
    return words.int() if hasattr(words, "int") else words


def _require_version_1(name: str, zeros: Any, values: Any) -> None:
    """Version 1 stores each zero point less 1, so that of symmetric weights, 8, as 7. A trained asymmetric layer shows
    its version too: its weights cluster around 0, and so its values around the true zero points."""
    words = _signed(zeros)
    if (~words == 0x77777777).all():  # Each word is 0x88888888, which is negative as an int32.
        raise ValueError(f'{name} is 8 throughout, as in version 2 of GPTQ; pass the checkpoint_format, "gptq_v2"')
    if (words == 0x77777777).all():
        return
    codes = _sampled_codes(values)
    if _mean(codes) - _mean(words & 15) >= 0.5:
        return
    advice = 'pass the checkpoint_format from the model\'s config, "gptq" or "gptq_v2"'
    if _look_trained(codes):
        raise ValueError(f"{name} looks like version 2 of GPTQ, whose zero points differ from version 1's; {advice}")
    warnings.warn(f"{name} may be of version 2 of GPTQ, and then every weight is read wrongly; {advice}", stacklevel=4)


def _mean(integers: Any) -> float:
    count: int = math.prod(integers.shape)
    return int(integers.sum()) / count


def _sampled_codes(values: Any) -> Any:
    """One 4-bit value from each word of every eighth output, whose zero point is the low nibble of its word."""
    return _signed(values)[..., ::_NIBBLES] & 15


def _look_trained(codes: Any) -> bool:
    variance = _mean(codes * codes) - _mean(codes) ** 2
    return math.prod(codes.shape) >= _FEWEST_TELLING_VALUES and variance < _CLUSTERED_VARIANCE


def _require_no_borrows(name: str, zeros: Any, values: Any) -> None:
    """Version 1 stores a zero point of 0 as 15. GPTQModel subtracts from whole words, so it also borrows from the next
    zero point. Others, such as Intel's Neural Compressor, do not. The tensors do not show which tool wrote them, so a
    layer that looks trained is refused. A very small or evenly spread one, as in tests, gets only a warning."""
    words = _signed(zeros)
    pairs = words & (words >> 1)
    if not (pairs & (pairs >> 2) & 0x01111111).any():
        return
    message = (
        f"{name} has zero points of 0, which tools store in two ways. If GPTQModel wrote the checkpoint, pass "
        f'checkpoint_format="gptq_v2" and {name} + 0x11111111. For another tool, pass the same format and '
        f"(({name} & 0x77777777) + 0x11111111) ^ ({name} & ~0x77777777)"
    )
    if _look_trained(_sampled_codes(values)):
        raise ValueError(message)
    warnings.warn(message, stacklevel=4)


def _read_awq(values: Tensor, scales: Tensor, zeros: Tensor | None, stated: Sizes | None) -> tuple[int, Sizes, int]:
    experts, k, words = values.as_matrices()
    _, groups, n = scales.as_matrices()
    if values.dtype == I16 or (groups == k > 1 and n != words * _NIBBLES):  # The GEMV forms put the outputs first.
        raise ValueError("AWQ's GEMV packing is not supported, only its GEMM packing")
    values.require_type(*_WORDS)
    scales.require_shape(*experts, groups, words * _NIBBLES)
    if zeros:
        zeros.require_type(*_WORDS)
        zeros.require_shape(*experts, groups, words)
    return _AWQ, (*experts, n, k), groups


def _check_order(name: str, rows: list[list[int]], shape: Sizes, group_size: int | None) -> tuple[Sizes, int]:
    """A g_idx has each input's group, so it gives K and the group size exactly."""
    k = len(rows[0])
    if ceil_div(k, _NIBBLES) != ceil_div(shape[-1], _NIBBLES):
        _require_four_bits(f"for the length of {name}, the weight", k, ceil_div(shape[-1], _NIBBLES), "GPTQ")
    if min(rows[0]) > 0:
        raise ValueError(f"{name} starts at group {min(rows[0])}; for a slice along K, number its groups from 0")
    size = max(rows[0].count(0), 1)
    in_order = [index // size for index in range(k)]
    if any(row != in_order for row in rows):
        raise ValueError(f"{name} reorders K (desc_act, or actorder), which is not supported")
    if group_size is not None and size != (min(group_size, k) if group_size > 0 else k):
        raise ValueError(f"group_size is {group_size}, but {name} has groups of {size}")
    return (*shape[:-1], k), size


def _block_size(keyword: str, scales: Tensor, length: int, blocks: int, stated: int | None) -> int:
    """The size of the blocks, of which there are `blocks` in `length` elements. The last may be short."""
    if stated is not None:
        size = stated if stated > 0 else length  # A config's -1 means one group.
        if ceil_div(length, size) != blocks:
            raise ValueError(f"{scales.name} has shape {scales.shape}, which does not fit a {keyword} of {stated}")
        return size
    if blocks == 1:
        return length
    even = length // blocks if length % blocks == 0 else None
    power: int | None = 1 << (ceil_div(length, blocks) - 1).bit_length()
    if power and ceil_div(length, power) != blocks:
        power = None
    if even and power and even != power and even % 16 == 0:
        raise ValueError(f"{scales.name} fits blocks of {even} and of {power}; say which with {keyword}=")
    if size_found := power or even:
        return size_found
    raise ValueError(f"{scales.name} has shape {scales.shape}, with {blocks} scales for {length}; give {keyword}=")


def _read_mxfp4(checkpoint: Checkpoint, values: Tensor, scales: Tensor, config: Config) -> Sizes:
    if scales.dtype == E4M3:
        raise ValueError(_NOT_NVFP4)
    values.require_type(U8)
    scales.require_type(U8)
    experts, n, groups = scales.as_matrices()
    if values.shape == (*experts, n, groups * 8) or config.group_size == 16:
        raise ValueError(_NOT_NVFP4)
    if config.group_size not in (None, 32):
        raise ValueError(f"group_size is {config.group_size}, but MXFP4 has groups of 32")
    if values.shape != (*experts, n, groups * 16):
        values.require_shape(*experts, n, groups, 16)
    checkpoint.layout, checkpoint.scale_k = _MXFP4, 32
    return (*experts, n, groups * 32)


def _read_fp8(checkpoint: Checkpoint, values: Tensor, scales: Tensor, config: Config) -> Sizes:
    values.require_type(E4M3)
    experts, n, k = values.as_matrices()
    own = scales.shape[len(experts) :]
    if scales.elements == 1:
        own = ()
    elif scales.shape[: len(experts)] != experts or not (len(own) == 2 or own in ((), (1,), (n,))) or 0 in own:
        raise ValueError(
            f"{scales.name} has shape {scales.shape}, but for {values.name} of shape {values.shape} it must have "
            "one value, one for each output, or a matrix with one for each block"
        )
    rows, columns = (*own, 1, 1)[:2]
    stated_n, stated_k = config.weight_block_size or (None, config.group_size)
    if stated_k is None and (rows, columns) == (ceil_div(n, SCALE_BLOCK), ceil_div(k, SCALE_BLOCK)):
        stated_n = stated_k = SCALE_BLOCK
    checkpoint.layout = _FP8
    checkpoint.scale_k = _block_size("weight_block_size", scales, k, columns, stated_k)
    if stated_n is None and rows != n and (rows, columns) != (1, 1):
        # Nearly any matrix fits some oblong blocks, even a transposed one, so only square ones are inferred.
        if columns == 1 or rows != ceil_div(n, checkpoint.scale_k):
            raise ValueError(
                f"{scales.name} has shape {scales.shape}, which fits neither the rows nor square blocks of "
                f"{values.name}, of shape {values.shape}. Both must have the outputs first; other blocks need "
                "weight_block_size="
            )
        stated_n = checkpoint.scale_k
    checkpoint.scale_n = _block_size("weight_block_size", scales, n, rows, stated_n)
    return (*experts, n, k)
