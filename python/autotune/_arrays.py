"""How each library's arrays are read and made, and which stream their work is on."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Protocol, SupportsInt

from ._native import read_capsule
from ._types import C64, TYPES

# Plain tuples are used for speed, since every call makes some.
Sizes = tuple[int, ...]
Layout = tuple[int, int, Sizes, Sizes]  # The type's number, the GPU, the shape, and the strides in elements.
View = tuple[int, Layout]  # The first element's address, and the layout.

# One function allocates scratch, given a size and a stream, and the other frees it.
Allocator = tuple[Callable[[int, int], SupportsInt], Callable[[Any], None]]

_DLPACK_TYPES = {(each.dlpack_code, 8 * each.size, 1): number for number, each in enumerate(TYPES)}
_DLPACK_CUDA, _DLPACK_MANAGED = 2, 13
_LEGACY_STREAM = 1  # DLPack forbids 0.


class Array(Protocol):
    """Anything with `__dlpack__`."""

    def __dlpack_device__(self) -> tuple[Any, int]: ...


class _CudaStream(Protocol):
    def __cuda_stream__(self) -> tuple[int, int]: ...


class _TorchStream(Protocol):
    """The streams of PyTorch 2.9 have no `__cuda_stream__`."""

    @property
    def cuda_stream(self) -> int: ...


Stream = _CudaStream | _TorchStream


class LazyView(ValueError):
    """PyTorch has marked the tensor as conjugated or negated, so its values are not those in its memory."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is a lazily conjugated or negated view; call resolve_conj() and resolve_neg() on it")


def is_lazy(array: Any) -> bool:
    return hasattr(array, "is_neg") and (array.is_neg() or array.is_conj())


def address_of(stream: Stream | int | None) -> int | None:
    if stream is None or isinstance(stream, int):
        return stream
    if hasattr(stream, "__cuda_stream__"):
        return stream.__cuda_stream__()[1]
    if hasattr(stream, "cuda_stream"):
        return stream.cuda_stream
    raise TypeError(
        "stream must be a CUDA stream's address, a torch.cuda.Stream or an object with __cuda_stream__, "
        f"not {type(stream).__name__}"
    )


def held(name: str, view: View) -> View:
    """Refuses a null address, which the C API would take for an absent operand."""
    if view[0] == 0 and 0 not in view[1][2]:
        raise ValueError(f"{name} has no memory")
    return view


def _export(array: Any, stream: int) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 1), copy=False)
    except TypeError:  # It predates DLPack 1.0.
        return array.__dlpack__(stream=stream)


class Arrays:
    """Reads the arrays of any DLPack library. Subclasses add what is known of a particular library."""

    def allocator(self) -> Allocator | None:
        """The library's allocator, or None to take scratch from autotune's own pool."""
        return None

    def device_of(self, array: Any, name: str) -> int:
        if not hasattr(array, "__dlpack__"):
            raise TypeError(f"{name} must be a DLPack array, not {type(array).__name__}")
        kind, device = array.__dlpack_device__()
        if kind not in (_DLPACK_CUDA, _DLPACK_MANAGED):
            raise ValueError(f"{name} is not on a CUDA GPU")
        return int(device)

    def current_stream(self, array: Any) -> int | None:
        """The current stream, if the array can be used on it without `using`; otherwise None."""
        return None

    @contextmanager
    def using(self, device: int, stream: int | None) -> Iterator[int]:
        yield stream or 0

    def view(self, array: Any, name: str, stream: int, is_written: bool = False) -> View:
        device = self.device_of(array, name)
        if is_lazy(array):  # DLPack would drop the marks.
            raise LazyView(name)
        found = read_capsule(_export(array, stream or _LEGACY_STREAM), is_written)
        if found is None:
            raise ValueError(f"{name} is read-only" if is_written else f"the DLPack capsule of {name} cannot be read")
        address, dtype, shape, strides = found
        if dtype not in _DLPACK_TYPES:
            raise TypeError(f"{name} has a type that autotune does not know")
        return address, (_DLPACK_TYPES[dtype], device, shape, strides)

    def empty(self, like: Any, shape: Sizes, strides: Sizes, dtype: int) -> tuple[Any, int]:
        """An array on the current GPU, and its address. The strides leave no gaps, and may be 0."""
        raise TypeError(f"out= is needed with {type(like).__name__}: results are allocated only for PyTorch and CuPy")

    def can_copy(self, kind: type) -> bool:
        """Whether arrays of this class can be assigned to and from those that `empty` makes."""
        return False


class CupyArrays(Arrays):
    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy

    def allocator(self) -> Allocator | None:
        cuda = self.cupy.cuda
        if cuda.get_current_stream().is_capturing():  # Its pool would lend the graph's scratch to the next array.
            return None
        return lambda size, stream: cuda.alloc(size), lambda memory: None

    @contextmanager
    def using(self, device: int, stream: int | None) -> Iterator[int]:
        cuda = self.cupy.cuda
        with (
            cuda.Device(device),
            cuda.get_current_stream() if stream is None else cuda.ExternalStream(stream) as chosen,
        ):
            yield chosen.ptr

    def view(self, array: Any, name: str, stream: int, is_written: bool = False) -> View:
        address, (dtype, device, shape, strides) = super().view(array, name, stream, is_written)
        if isinstance(array, self.cupy.ndarray):  # Its DLPack export turns a negative stride into a huge one.
            if any(stride % array.itemsize for stride in array.strides):
                raise ValueError(f"the strides of {name} are not whole elements")
            strides = tuple(stride // array.itemsize for stride in array.strides)
        return address, (dtype, device, shape, strides)

    def empty(self, like: Any, shape: Sizes, strides: Sizes, dtype: int) -> tuple[Any, int]:
        size = TYPES[dtype].size
        count = math.prod(length for length, stride in zip(shape, strides, strict=True) if stride)
        memory = self.cupy.cuda.alloc(count * size)
        return self.cupy.ndarray(
            shape, TYPES[dtype].library_name, memory, [each * size for each in strides]
        ), memory.ptr

    def can_copy(self, kind: type) -> bool:
        return issubclass(kind, self.cupy.ndarray)


class TorchArrays(Arrays):
    """Tensors are read directly, since exporting one takes longer than a launch.

    The public form of each private function here costs microseconds more.
    """

    def __init__(self, torch: Any) -> None:
        self.torch, self.tensor = torch, torch.Tensor
        self.forward_ad = torch.autograd.forward_ad
        self.dtypes = [getattr(torch, each.library_name) for each in TYPES]
        self.numbers = {dtype: number for number, dtype in enumerate(self.dtypes)}
        self.new = torch._C._dynamo.guards._empty_strided_cuda
        self.raw_allocator = (
            torch._C._cuda_cudaCachingAllocator_raw_alloc,
            torch._C._cuda_cudaCachingAllocator_raw_delete,
        )
        self.raw_stream, self.current_device = torch._C._cuda_getCurrentRawStream, torch._C._cuda_getDevice

    def allocator(self) -> Allocator | None:
        return self.raw_allocator

    def current_stream(self, array: Any) -> int | None:
        if array.is_cuda and (device := array.get_device()) == self.current_device():
            stream: int = self.raw_stream(device)
            return stream
        return None

    @contextmanager
    def using(self, device: int, stream: int | None) -> Iterator[int]:
        cuda = self.torch.cuda
        with cuda.device(device):
            chosen = (
                cuda.current_stream()
                if stream is None
                else cuda.ExternalStream(stream)
                if stream
                else cuda.default_stream()
            )
            with cuda.stream(chosen):
                yield chosen.cuda_stream

    def view(self, array: Any, name: str, stream: int, is_written: bool = False) -> View:
        if not (isinstance(array, self.tensor) and array.is_cuda):
            return super().view(array, name, stream, is_written)
        if (kind := type(array)) is not self.tensor and kind.__torch_dispatch__ is not self.tensor.__torch_dispatch__:
            raise TypeError(f"{name} is a {kind.__name__}, whose values are not simply its memory")
        if (array.requires_grad and self.torch.is_grad_enabled()) or (
            self.forward_ad._current_level >= 0 and self.forward_ad.unpack_dual(array).tangent is not None
        ):
            raise ValueError(f"{name} requires a gradient, and none is recorded here; use autotune.torch, or detach it")
        if (dtype := self.numbers.get(array.dtype)) is None:
            raise TypeError(f"{name} has a type that autotune does not know, {array.dtype}")
        if array.is_neg() or (dtype >= C64 and array.is_conj()):
            raise LazyView(name)
        if is_written:  # So that autograd notices if it had saved the old values.
            self.torch.autograd.graph.increment_version(array)
        return array.data_ptr(), (dtype, array.get_device(), array.shape, array.stride())

    def empty(self, like: Any, shape: Sizes, strides: Sizes, dtype: int) -> tuple[Any, int]:
        array = self.new(tuple(shape), strides, self.dtypes[dtype])  # It refuses a torch.Size.
        return array, array.data_ptr()

    def can_copy(self, kind: type) -> bool:
        return issubclass(kind, self.tensor)


@cache
def arrays_of(kind: type) -> Arrays:
    for library, name, adapter in (("torch", "Tensor", TorchArrays), ("cupy", "ndarray", CupyArrays)):
        if (module := sys.modules.get(library)) and issubclass(kind, getattr(module, name)):
            return adapter(module)
    return Arrays()
