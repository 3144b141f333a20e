"""Scales, weights, groups and gates: what reaches the C API, and what is refused."""

import random
from functools import partial

import pytest

import autotune

torch = pytest.importorskip("torch")
import emulated  # noqa: E402
import formats  # noqa: E402

e4m3, factors = partial(formats.e4m3, device="cpu"), partial(formats.factors, device="cpu")
TENSOR, ROW, ROW_BLOCKS, SQUARE_BLOCKS = range(4)


@pytest.fixture
def library(monkeypatch):
    return emulated.install(monkeypatch)


def normal(*shape, dtype=torch.bfloat16):
    return torch.randn(shape).to(dtype)


def ends(*values):
    return torch.tensor(values, dtype=torch.int32)


def scattered(chance, tensor):
    """The same values, with the axes stored in any order, and some padded or skipping elements."""
    order = chance.sample(range(tensor.ndim), tensor.ndim) if chance.random() < 0.5 else list(range(tensor.ndim))
    steps = [chance.choice([1, 1, 1, 1, 2]) for _ in order]
    stored = torch.zeros([tensor.shape[axis] * steps[axis] + chance.choice([0, 0, 3]) for axis in order]).to(
        tensor.dtype
    )
    whole = stored.permute([order.index(axis) for axis in range(tensor.ndim)])
    return whole[tuple(slice(0, size * step, step) for size, step in zip(tensor.shape, steps, strict=True))].copy_(
        tensor
    )


def test_any_scales_and_strides_give_the_product(library):
    chance = random.Random(0)
    for _ in range(600):
        m, n, k = (chance.choice([1, 2, 3, 130, 260]) for _ in range(3))
        groups = chance.choice([(), (1,), (3,)])
        a_block, b_block = (chance.choice([(size, k), (1, k), (1, 128), (128, 128)]) for size in (m, n))
        a, b, bias = e4m3(m, k), e4m3(*groups, n, k), torch.randn(*groups, n)
        scale_a = factors(*map(formats.blocks, (m, k), a_block))
        scale_b = factors(*groups, *map(formats.blocks, (n, k), b_block))
        left = a.double() * formats.spread(scale_a, (m, k), a_block)
        right = b.double() * formats.spread(scale_b, (n, k), b_block)
        expected, given = left @ right.mT + bias.unsqueeze(-2), {"scale_a": scale_a, "scale_b": scale_b.mT}
        if groups:
            experts = torch.randint(groups[0], (m,)).sort().values
            expected, given["offsets"] = (
                expected[experts, range(m)],
                experts.bincount(minlength=groups[0]).cumsum(0).int(),
            )
        elif scale_a.numel() == scale_b.numel() == 1:
            continue
        given = {name: scattered(chance, each) for name, each in {**given, "a": a, "b": b.mT}.items()}
        out = scattered(chance, torch.ones(m, n))
        autotune.matmul(**given, out=out, bias=bias, beta=2)
        torch.testing.assert_close(out, expected.float() + 2)


def test_any_strides_give_the_weight_gradient(library):
    chance = random.Random(0)
    for _ in range(300):
        m, n = chance.choice([1, 2, 5]), chance.choice([1, 2, 5])
        a, b, out = (scattered(chance, each) for each in (normal(m, 7), normal(7, n), torch.ones(3, m, n)))
        autotune.matmul(a, b, out, offsets=scattered(chance, ends(2, 2, 6)))
        expected = [a[:, rows].float() @ b[rows].float() for rows in (slice(2), slice(0), slice(2, 6))]
        torch.testing.assert_close(out, torch.stack(expected))


@pytest.mark.parametrize(
    ("shape", "scale_a", "scale_b", "scalings"),
    [
        ((5, 300, 300), (5, 1), (1, 300), (ROW, ROW)),
        ((5, 300, 300), (5,), (300,), (ROW, ROW)),
        ((5, 300, 300), (), (300,), (TENSOR, ROW)),
        ((5, 300, 300), (5, 3), (3, 3), (ROW_BLOCKS, SQUARE_BLOCKS)),
        ((5, 300, 300), (5, 3), (3, 300), (ROW_BLOCKS, ROW_BLOCKS)),
        # A short axis does not make it another problem than the one that `--scaling row` or `block` tunes.
        ((1, 300, 300), (1, 1), (1, 300), (ROW, ROW)),
        ((1, 300, 300), (1, 3), (3, 3), (ROW_BLOCKS, SQUARE_BLOCKS)),
        ((5, 300, 100), (5, 1), (1, 3), (ROW_BLOCKS, SQUARE_BLOCKS)),
    ],
)
def test_a_scales_shape_gives_its_blocks(library, shape, scale_a, scale_b, scalings):
    m, n, k = shape
    autotune.matmul(e4m3(m, k), e4m3(n, k).T, scale_a=torch.ones(scale_a), scale_b=torch.ones(scale_b))
    assert [(each.scaling_a, each.scaling_b) for each in library.calls] == [scalings]
    assert library.arrays.allocated == [(m, n)]


@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 1), (6,), (6, 1)])
def test_leading_axes_are_rows(library, shape):
    a, b, scale = e4m3(2, 5, 16)[:, -3:], e4m3(16, 4), factors(2, 3, 1)
    result = autotune.matmul(a, b, scale_a=scale.view(shape), out_dtype="f32")
    torch.testing.assert_close(result, a.float() * scale @ b.float())
    assert [each.m for each in library.calls] == [6]


@pytest.mark.parametrize("shape", [(), (2,), (2, 1), (2, 4), (2, 1, 4)])
def test_each_groups_scales_may_lack_axes(library, shape):
    a, b, scale = e4m3(3, 16), e4m3(2, 16, 4), torch.rand(shape)
    result = autotune.matmul(a, b, scale_b=scale, offsets=ends(1, 3), out_dtype="f32")
    every = a.float() @ b.float() * (scale.view(2, 1, -1) if shape else scale)
    torch.testing.assert_close(result, every[[0, 1, 1], range(3)])


@pytest.mark.parametrize("activation", ["swiglu", "geglu"])
def test_a_gate_halves_the_columns(library, activation):
    a, b, bias = normal(2, 3, 16), normal(10, 16).T, torch.randn(10)
    result = autotune.matmul(a, b, bias=bias, activation=activation, out_dtype="f32")
    torch.testing.assert_close(result, formats.gated(a.float() @ b.float() + bias, activation))


def weight(*shape):
    layer = formats.int4("gptq", *shape, device="cpu")
    return autotune.Weight.from_checkpoint(layer.layout, **layer.tensors)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: dict(a=e4m3(4, 256), b=e4m3(256, 8), scale_a=factors(4, 3)), ValueError, r"\(4, 1\) or \(4, 2\)"),
        (lambda: dict(a=e4m3(4, 256), b=e4m3(256, 8), scale_b=factors(8, 1)), ValueError, r"\(1, 8\), \(2, 1\) or"),
        (lambda: dict(a=e4m3(4, 16), b=e4m3(16, 256), scale_b=factors(2)), ValueError, r"scale_b has shape \(2,\)"),
        (lambda: dict(a=e4m3(4, 16), b=e4m3(16, 8), scale_a=normal(1)), TypeError, "scale_a is bf16"),
        (lambda: dict(a=e4m3(4, 16), b=e4m3(2, 16, 8), scale_a=factors(4)), ValueError, "has no batches"),
        (lambda: dict(b=normal(16, 7), activation="swiglu"), ValueError, "even number"),
        (lambda: dict(b=normal(16, 8), activation="swiglu", out=normal(4, 8)), ValueError, r"has \(4, 4\)"),
        (lambda: dict(offsets=ends(1, 4).long()), TypeError, "offsets is i64"),
        (lambda: dict(offsets=ends()), ValueError, "each group's end"),
        (lambda: dict(offsets=ends(1, 2, 4)), ValueError, "a stack of 3"),
        (lambda: dict(a=normal(2, 4, 16), offsets=ends(1, 4)), ValueError, "a must be a matrix"),
        (lambda: dict(offsets=ends(1, 4), bias=normal(8)), ValueError, "8 bf16 values for each of 2 groups"),
        (lambda: dict(b=weight(8, 24)), ValueError, r"a Weight of shape \(8, 24\) cannot be multiplied"),
        (lambda: dict(b=weight(2, 8, 16)), ValueError, "need offsets="),
        (lambda: dict(b=weight(8, 16), offsets=ends(1, 4)), ValueError, "a stack of 2"),
        (lambda: dict(a=torch.ones(4, 16), b=weight(8, 16)), TypeError, "a Weight multiplies f16 or bf16"),
        (lambda: dict(b=weight(8, 16), scale_b=factors(8)), ValueError, "for e4m3 inputs only"),
    ],
)
def test_a_bad_call_is_refused_by_name(library, make, error, message):
    with pytest.raises(error, match=message):
        autotune.matmul(**{"a": normal(4, 16), "b": normal(2, 16, 8), **make()})
    assert library.calls == []


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (
            lambda: dict(a=e4m3(5, 256), b=e4m3(384, 256).T, scale_a=factors(2, 5).T, scale_b=factors(3, 2).T),
            "gemm m=5 n=384 k=256 dtype=e4m3 layout=nt scaling=block",
        ),
        (
            lambda: dict(a=normal(5, 256), b=weight(64, 256), activation="swiglu"),
            "gemm m=5 n=64 k=256 dtype=bf16 epilogue=swiglu weights=int4+g128+f16+zeros",
        ),
        (
            lambda: dict(a=normal(5, 64), b=normal(2, 64, 32), offsets=ends(1, 5), bias=normal(2, 32)),
            "grouped m=5 n=32 k=64 groups=2 along=m layout=nn epilogue=bias",
        ),
        (
            lambda: dict(a=normal(5, 64).T, b=normal(5, 32), offsets=ends(1, 5)),
            "grouped m=64 n=32 k=5 groups=2 along=k layout=tn",
        ),
    ],
)
def test_the_library_gets_the_problem(stand_in, monkeypatch, capfd, make, words):
    emulated.use_cpu_tensors(monkeypatch)
    autotune.matmul(**make())
    assert set(words.split()) <= set(capfd.readouterr().err.split())
