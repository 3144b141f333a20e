"""PyTorch's CPU tensors in place of a GPU's, and the C API's products without batches, as autotune.h states them."""

import ctypes
from contextlib import nullcontext
from itertools import accumulate, pairwise

import formats
import torch

import autotune
from autotune._types import TYPES

DTYPES = [getattr(torch, each.library_name) for each in TYPES]
PACKED = -1


class CpuTensors(autotune._arrays.Arrays):
    raw_allocator = None

    def __init__(self):
        self.allocated = []

    def device_of(self, array, name):
        return 0

    def using(self, device, stream):
        return nullcontext(0)

    def view(self, array, name, stream, is_written=False):
        if autotune._arrays.is_lazy(array):
            raise autotune._arrays.LazyView(name)
        return array.data_ptr(), (DTYPES.index(array.dtype), 0, array.shape, array.stride())

    def empty(self, like, shape, strides, dtype):
        self.allocated.append(tuple(shape))
        array = self.new(shape, strides, DTYPES[dtype])
        return array, array.data_ptr()

    def can_copy(self, kind):
        return kind is torch.Tensor

    def new(self, shape, strides, dtype):
        return torch.empty_strided(shape, strides, dtype=dtype)

    def current_device(self):
        return -1

    def raw_stream(self, device):
        return 0


def at(address, dtype, shape, strides=None):
    strides = strides or torch.empty(shape, device="meta").stride()
    if 0 in shape:
        return torch.empty(shape, dtype=dtype)
    count = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    memory = (ctypes.c_char * (count * dtype.itemsize)).from_address(address)
    return torch.frombuffer(memory, dtype=dtype).as_strided(shape, strides)


def matrices(address, dtype, count, rows, columns, is_transposed, leading, stride):
    lines, length = (columns, rows) if is_transposed else (rows, columns)
    leading = leading or length
    assert leading >= length
    stored = at(address, dtype, (count, lines, length), (lines * leading if stride == PACKED else stride, leading, 1))
    return stored.mT if is_transposed else stored


def scales(address, scaling, count, outer, k, strides):
    if address == 0:
        return 1
    size = [(outer, k), (1, k), (1, 128), (128, 128)][scaling]
    shape = count, formats.blocks(outer, size[0]), formats.blocks(k, size[1])
    return formats.spread(at(address, torch.float32, shape, [max(each, 0) for each in strides]), (outer, k), size)


def nibbles(words, length, order=range(8)):
    return torch.stack([words >> 4 * nibble & 15 for nibble in order], -1).flatten(-2)[..., :length]


class Library:
    def __init__(self):
        self.calls, self.weights = [], {}

    def reorder(self, checkpoint, values, scales, zeros, weights, stream):
        count, n, k = checkpoint.count, checkpoint.n, checkpoint.k
        size = checkpoint.scale_n, checkpoint.scale_k
        rows, groups, n_words, k_words = map(formats.blocks, (n, k, n, k), (*size, 8, 8))
        dtype, offsets = DTYPES[checkpoint.scale_dtype], None

        def words(address, *shape):
            return at(address, torch.int32, (count, *shape))

        if checkpoint.layout == 0:
            codes, factors = nibbles(words(values, n, k_words), k), at(scales, dtype, (count, n, groups))
            offsets = nibbles(words(zeros, n_words, groups).mT, n).mT if zeros else torch.tensor(8)
        elif checkpoint.layout <= 3:
            order = (0, 4, 1, 5, 2, 6, 3, 7) if checkpoint.layout == 3 else range(8)
            if checkpoint.layout == 3:
                codes = nibbles(words(values, k, n_words), n, order).mT
            else:
                codes = nibbles(words(values, k_words, n).mT, k)
            factors, offsets = at(scales, dtype, (count, groups, n)).mT, torch.tensor(8)
            if zeros:
                offsets = (nibbles(words(zeros, groups, n_words), n, order).mT + (checkpoint.layout == 1)) % 16
        elif checkpoint.layout == 4:
            table = torch.tensor([*formats.E2M1, *(-each for each in formats.E2M1)])
            codes = table[nibbles(words(values, n, k_words), k)]
            factors = 2 ** (at(scales, torch.uint8, (count, n, groups)).double() - 127)
        else:
            codes, factors = at(values, DTYPES[3], (count, n, k)), at(scales, dtype, (count, rows, groups))
        offsets = 0 if offsets is None else formats.spread(offsets.expand(factors.shape), (n, k), size)
        self.weights[weights] = (codes.double() - offsets) * formats.spread(factors, (n, k), size)

    def gemm(self, args, a, b, c, bias, scale_a, scale_b, ends, alpha, beta, device, stream, allocator):
        self.calls.append(args)
        assert (args.order, args.batch) == (0, 1)
        m, n, k, dtype, out_dtype = args.m, args.n, args.k, DTYPES[args.dtype], DTYPES[args.out_dtype]
        is_along_k, groups, scale_b_stride = args.groups
        b_count, c_count = (1, groups) if is_along_k else (groups or 1, 1)
        left = matrices(a, dtype, 1, m, k, args.trans_a, args.lda, 0).double()
        left = left * scales(scale_a, args.scaling_a, 1, m, k, (0, args.scale_a_stride_m, args.scale_a_stride_k))
        if args.weights[0]:
            right = self.weights[b]
        else:
            strides = scale_b_stride, args.scale_b_stride_n, args.scale_b_stride_k
            right = matrices(b, dtype, b_count, k, n, args.trans_b, args.ldb, args.stride_b).mT.double()
            right = right * scales(scale_b, args.scaling_b, b_count, n, k, strides)
        out = matrices(c, out_dtype, c_count, m, n // 2 if args.activation > 3 else n, 0, args.ldc, args.stride_c)
        old = beta * out.double() if beta else torch.zeros(out.shape)
        out.copy_(old)
        limits = at(ends, torch.int32, (groups,)).clamp(max=k if is_along_k else m).tolist() if groups else [m]
        for group, (start, end) in enumerate(pairwise(accumulate([0, *limits], max))):
            if is_along_k:
                out[group] = alpha * left[0, :, start:end] @ right[0, :, start:end].T + old[group]
                continue
            sums = alpha * left[0, start:end] @ right[group].T + (old[0, start:end] if beta else 0)
            sums += at(bias, out_dtype, (b_count, n))[group] if bias else 0
            if args.activation > 3:
                sums = formats.gated(sums, ("swiglu", "geglu")[args.activation - 4])
            out[0, start:end] = sums.relu() if args.activation == 1 else sums


def install(monkeypatch):
    """Returns the library, whose `arrays` notes what is allocated."""
    library = Library()
    library.arrays = use_cpu_tensors(monkeypatch)
    monkeypatch.setattr(autotune._library, "current", lambda: library)
    return library


def use_cpu_tensors(monkeypatch):
    arrays = CpuTensors()
    for module in (autotune._matmul, autotune._weight):
        monkeypatch.setattr(module, "arrays_of", lambda kind: arrays)
    torch.manual_seed(0)
    return arrays
