"""The element types, in the order of their numbers in autotune.h."""

from typing import NamedTuple


class ElementType(NamedTuple):
    name: str
    library_name: str  # In PyTorch and CuPy.
    dlpack_code: int
    size: int
    packing: str = ""  # As a scalar, for `struct`.


TYPES = (
    ElementType("f32", "float32", 2, 4, "f"),
    ElementType("f16", "float16", 2, 2, "e"),
    ElementType("bf16", "bfloat16", 4, 2),
    ElementType("e4m3", "float8_e4m3fn", 10, 1),
    ElementType("f64", "float64", 2, 8, "d"),
    ElementType("i8", "int8", 0, 1, "b"),
    ElementType("i16", "int16", 0, 2, "h"),
    ElementType("i32", "int32", 0, 4, "i"),
    ElementType("i64", "int64", 0, 8, "q"),
    ElementType("u8", "uint8", 1, 1, "B"),
    ElementType("u16", "uint16", 1, 2, "H"),
    ElementType("u32", "uint32", 1, 4, "I"),
    ElementType("u64", "uint64", 1, 8, "Q"),
    ElementType("bool", "bool", 6, 1, "?"),
    ElementType("c64", "complex64", 5, 8),
    ElementType("c128", "complex128", 5, 16),
)
F32, F16, BF16, E4M3, F64 = range(5)
I16, I32, U8, U32 = 6, 7, 9, 11
C64, C128 = 14, 15
WIDE = (F64, C64, C128)
BYTES = 255  # A buffer of a user's kernel that may have any type.

SCALE_BLOCK = 128  # The elements along an axis of a block-scaled e4m3 operand that share a scale.
