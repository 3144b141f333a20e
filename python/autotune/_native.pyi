from collections.abc import Callable, Sequence
from typing import Any, SupportsInt

class Error(RuntimeError): ...

class GemmArgs:
    dtype: int
    out_dtype: int
    math: int
    order: int
    trans_a: int
    trans_b: int
    activation: int
    m: int
    n: int
    k: int
    lda: int
    ldb: int
    ldc: int
    batch: int
    stride_a: int
    stride_b: int
    stride_c: int
    scaling_a: int
    scaling_b: int
    scale_a_stride_m: int
    scale_a_stride_k: int
    scale_b_stride_n: int
    scale_b_stride_k: int
    @property
    def weights(self) -> tuple[int, int, int, int]: ...
    @property
    def groups(self) -> tuple[int, int, int]: ...
    def set_weights(self, code: int, group_size: int, scale_dtype: int, zero_points: int, /) -> None: ...
    def set_groups(self, along: int, count: int, scale_b_stride: int, /) -> None: ...

class Checkpoint:
    layout: int
    scale_dtype: int
    n: int
    k: int
    count: int
    scale_k: int
    scale_n: int
    def format(self, has_zeros: bool, /) -> tuple[int, int, int, int, int]: ...

class Kernel:
    @property
    def name(self) -> str: ...
    @property
    def sizes(self) -> list[str]: ...
    @property
    def arguments(self) -> list[tuple[str, int, int]]: ...
    def bind(self, config: str, /) -> Kernel: ...
    def select(self, sizes: Sequence[int], stream: int, /) -> str: ...
    def counts(self, sizes: Sequence[int], stream: int, /) -> list[int]: ...
    def launch(self, sizes: Sequence[int], values: Sequence[int], device: int, stream: int, /) -> None: ...

class Library:
    def __init__(self, databases: str | None, never_compile: bool, max_sms: int, record: str | None, /) -> None: ...
    def load(self, manifest_or_packed_name: str, /) -> Kernel: ...
    def grouped_if_faster(
        self, args: GemmArgs, a: int, b: int, c: int, ends: int, stream: int, /
    ) -> tuple[int, float, bool]: ...
    def selected_speed(self, args: GemmArgs, stream: int, /) -> float: ...
    def reorder(
        self, checkpoint: Checkpoint, values: int, scales: int, zeros: int, weights: int, stream: int, /
    ) -> None: ...
    def gemm(
        self,
        args: GemmArgs,
        a: int,
        b: int,
        c: int,
        bias: int,
        scale_a: int,
        scale_b: int,
        ends: int,
        alpha: complex,
        beta: complex,
        device: int,
        stream: int,
        allocator: tuple[Callable[[int, int], SupportsInt], Callable[[Any], None]] | None,
        /,
    ) -> None: ...

def version() -> str: ...
def redirect_imports() -> int: ...
def attach_drop_in(library: Library | None, math: int, /) -> None: ...
def set_thread_math(math: int, /) -> int: ...
def read_capsule(
    capsule: object, is_written: bool, /
) -> tuple[int, tuple[int, int, int], tuple[int, ...], tuple[int, ...]] | None: ...
