"""Loads and launches users' kernels."""

import math
import os
import struct
from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from . import _library, _native
from ._arrays import Array, Stream, View, address_of, arrays_of
from ._geometry import ceil_div, is_contiguous
from ._types import BF16, BYTES, TYPES

_VALUE, _READ = 0, 1  # The accesses in autotune.h. The others write.

Sizes = int | Sequence[int] | Mapping[str, int]


class Kernel:
    """A kernel of your own, from its manifest's path or its name in a pack."""

    def __init__(self, manifest: _library.PathLike, interface: Mapping[str, int | str] | None = None) -> None:
        path = os.fspath(manifest)
        self._manifest = os.path.abspath(path) if "." in path or "/" in path else path
        self._interface = None if interface is None else dict(interface)
        self._loaded: WeakKeyDictionary[_native.Library, _native.Kernel] = WeakKeyDictionary()
        kernel = self._in(_library.current())
        self.name = kernel.name
        self.sizes = tuple(kernel.sizes)
        self.arguments = tuple(name for name, _, _ in kernel.arguments)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self._manifest, self._interface)

    def __repr__(self) -> str:
        return f"<autotune.Kernel {self.name}(({', '.join(self.sizes)}), {', '.join(self.arguments)})>"

    def select(self, sizes: Sizes, *, stream: Stream | int | None = None) -> dict[str, int | str]:
        """The config that a call would run, on the stream's GPU or else the current one."""
        config = self._in(_library.current()).select(self._ordered(sizes), address_of(stream) or 0)
        pairs = (setting.split("=") for setting in config.split())
        return {name: int(value) if value.removeprefix("-").isdigit() else value for name, value in pairs}

    def bind(self, config: Mapping[str, int | str]) -> "Kernel":
        """A kernel that runs only configs with these values of the manifest's interface parameters."""
        return type(self)(self._manifest, config)

    def __call__(
        self,
        sizes: Sizes,
        *arguments: Array | float,
        stream: Stream | int | None = None,
    ) -> None:
        """Queues the kernel. Sizes and arguments are in the manifest's order, and the stream is as for `matmul`."""
        library = _library.current()
        kernel = self._in(library)
        expected = kernel.arguments
        if len(arguments) != len(expected):
            raise TypeError(f"{self.name} takes {len(expected)} arguments after its sizes: {', '.join(self.arguments)}")
        sizes = self._ordered(sizes)

        first = next(i for i, (_, _, access) in enumerate(expected) if access != _VALUE)
        kind: type = type(arguments[first])
        arrays = arrays_of(kind)
        device = arrays.device_of(arguments[first], expected[first][0])
        with arrays.using(device, address_of(stream)) as chosen:
            values = []
            for (name, dtype, access), count, value in zip(
                expected, kernel.counts(sizes, chosen), arguments, strict=True
            ):
                if access == _VALUE:
                    values.append(_bits(name, dtype, value))
                else:
                    values.append(
                        _address(name, dtype, count, device, arrays.view(value, name, chosen, access != _READ))
                    )
            kernel.launch(sizes, values, device, chosen)

    def _ordered(self, sizes: Sizes) -> Sequence[int]:
        if isinstance(sizes, Mapping):
            if set(sizes) != set(self.sizes):
                raise ValueError(f"the sizes of {self.name} are {list(self.sizes)}, not {list(sizes)}")
            return [sizes[name] for name in self.sizes]
        return [sizes] if isinstance(sizes, int) else sizes

    def _in(self, library: _native.Library) -> _native.Kernel:
        if library not in self._loaded:
            kernel = library.load(self._manifest)
            if self._interface is not None:
                kernel = kernel.bind(" ".join(_setting(name, value) for name, value in self._interface.items()))
            self._loaded[library] = kernel
            _library.manifests[kernel.name] = self._manifest
        return self._loaded[library]


def _setting(name: str, value: int | str) -> str:
    return f"{name}={int(value) if isinstance(value, bool) else value}"


def _bf16_bits(value: float) -> int:
    """Rounds through f32, to the nearest, with ties to even."""
    bits = int.from_bytes(struct.pack("<f", value), "little")
    return 0x7FFF if math.isnan(value) else (bits + 0x7FFF + (bits >> 16 & 1)) >> 16


def _bits(name: str, dtype: int, value: Any) -> int:
    try:
        if dtype == BF16:
            return _bf16_bits(value)
        return int.from_bytes(struct.pack("<" + TYPES[dtype].packing, value), "little")
    except (struct.error, OverflowError) as error:
        raise ValueError(f"{name} must be a scalar that fits in {TYPES[dtype].name}: {error}") from None


def _address(name: str, dtype: int, count: int, device: int, view: View) -> int:
    address, (its_dtype, its_device, shape, strides) = view
    if dtype == BYTES:
        count = ceil_div(count, TYPES[its_dtype].size)
    elif its_dtype != dtype:
        raise TypeError(f"{name} must be {TYPES[dtype].name}, not {TYPES[its_dtype].name}")
    if its_device != device:
        raise ValueError(f"{name} is on GPU {its_device}, but the first array is on GPU {device}")
    if not is_contiguous(shape, strides):
        raise ValueError(f"{name} must be contiguous")
    if math.prod(shape) < count:
        raise ValueError(f"{name} has {math.prod(shape)} elements, but these sizes need {count}")
    return address
