"""Weight.from_checkpoint: the sizes that it infers, and what it refuses."""

import copy
import pickle
import re
import warnings
from functools import partial

import pytest

import autotune

torch = pytest.importorskip("torch")
import emulated  # noqa: E402
import formats  # noqa: E402

int4, mxfp4, fp8 = (partial(each, device="cpu") for each in (formats.int4, formats.mxfp4, formats.fp8))
compressed, gptq, awq = (partial(int4, layout) for layout in ("compressed-tensors", "gptq", "awq"))


@pytest.fixture(autouse=True)
def library(monkeypatch):
    return emulated.install(monkeypatch)


def load(layer, layout=None, **changes):
    return autotune.Weight.from_checkpoint(layout or layer.layout, **{**layer.tensors, **changes})


def check(weight, layer):
    *experts, n, k = layer.values.shape
    assert weight.shape == layer.values.shape
    x = torch.eye(k, dtype=torch.float16).repeat(*experts or [1], 1)
    offsets = torch.arange(1, experts[0] + 1, dtype=torch.int32) * k if experts else None
    result = autotune.matmul(x, weight, offsets=offsets, out_dtype="f32")
    assert torch.equal(result, layer.values.mT.reshape(-1, n).float())


@pytest.mark.parametrize("experts", [(), (1,), (3,)])
@pytest.mark.parametrize(
    ("make", "n", "k", "stored_as"),
    [
        (partial(compressed, has_zeros=False, scale_dtype=torch.bfloat16), 21, 256, "int4+g128+bf16"),
        (partial(compressed, group=32), 21, 100, "int4+g32+f16+zeros"),
        (partial(compressed, group=301, scale_dtype=torch.float32), 3, 301, "int4+g128+f32+zeros"),
        (gptq, 21, 200, "int4+g128+f16+zeros"),
        (gptq, 21, 192, "int4+g128+f16+zeros"),
        (partial(gptq, group=96, has_zeros=False), 21, 192, "int4+g32+f16"),
        (partial(int4, "gptq_v2", group=256), 16, 512, "int4+g128+f16+zeros"),
        (partial(awq, group=64), 24, 200, "int4+g64+f16+zeros"),
        (mxfp4, 3, 96, "mxfp4"),
        (fp8, 192, 192, "e4m3+g128"),
        (partial(fp8, block=(64, 64)), 256, 256, "e4m3+g64"),
        (partial(fp8, block=(1, 128)), 3, 300, "e4m3+g128"),
        (partial(fp8, block=(1, None), scale_dtype=torch.bfloat16), 3, 300, "e4m3+g128"),
        (partial(fp8, block=(None, None)), 200, 300, "e4m3+g128"),
    ],
)
def test_sizes_come_from_the_shapes(experts, make, n, k, stored_as):
    layer = make(*experts, n, k)
    weight = load(layer)
    assert weight.format == stored_as
    check(weight, layer)


def test_other_names_types_and_strides():
    layer = mxfp4(2, 8, 64)
    blocks, scales = layer.tensors.values()
    for layout, tensors in [
        ("mxfp4", dict(gate_up_proj_blocks=blocks, gate_up_proj_scales=scales.mT.contiguous().mT)),
        ("mxfp4", dict(weight=blocks.flatten(-2).view(torch.float4_e2m1fn_x2), weight_scale=scales)),
        ("compressed-tensors", dict(weight_packed=blocks.flatten(-2), weight_scale=scales.view(torch.float8_e8m0fnu))),
    ]:
        check(autotune.Weight.from_checkpoint(layout, **tensors), layer)

    layer = fp8(2, 8, 64, block=(1, None))
    weight = layer.tensors["weight"]
    check(load(layer, "compressed-tensors", weight_scale=layer.tensors["weight_scale"][..., 0], input_scale=1), layer)
    check(load(layer, "fp8", activation_scale=1), layer)
    for shared in (torch.tensor(0.5), torch.tensor([[0.5]]).to(torch.float8_e8m0fnu)):
        check(load(layer, weight_scale=shared), layer._replace(values=weight.double() / 2))

    layer = compressed(2, 8, 250)
    for shape in ([8, 250], torch.tensor([2, 8, 250]), torch.tensor([[8, 250]] * 2)):
        check(load(layer, weight_shape=shape, weight_g_idx=torch.full((250,), -1)), layer)


def test_a_group_size_that_the_shapes_leave_open_must_be_given():
    for size in (96, 128):
        layer = awq(8, 192, group=size)
        with pytest.raises(ValueError, match="blocks of 96 and of 128; say which with group_size="):
            load(layer)
        check(load(layer, group_size=size), layer)
    layer = fp8(192, 192, block=(96, 96))
    check(load(layer, weight_block_size=[96, 96]), layer)


@pytest.mark.parametrize(
    ("weight", "scales"),
    [((256, 1024), (8, 2)), ((1024, 256), (2, 8)), ((128, 4096), (1, 128)), ((768, 256), (3, 1))],
    ids=["transposed scales", "transposed weight", "transposed row scales", "one scale for each of q, k and v"],
)
def test_oblong_fp8_blocks_must_be_given(weight, scales):
    block = weight[0] // scales[0], weight[1] // scales[1]
    layer = fp8(*weight, block=block)
    with pytest.raises(ValueError, match="fits neither the rows nor square blocks"):
        load(layer)
    check(load(layer, weight_block_size=block), layer)


@pytest.mark.parametrize("experts", [(), (2,)])
def test_symmetric_gptq_of_version_2_is_not_taken_for_version_1(experts):
    layer = gptq(*experts, 32, 256, has_zeros=False)
    sevens = torch.full((*experts, 2, 4), 0x77777777, dtype=torch.int32)
    check(load(layer, qzeros=sevens, checkpoint_format=None), layer)
    check(load(layer, qzeros=~sevens, checkpoint_format="gptq_v2"), layer)
    with pytest.raises(ValueError, match="version 2 of GPTQ; pass"):
        load(layer, qzeros=~sevens, checkpoint_format=None)


def asymmetric_gptq(weights, group):
    """Returns the weights' true zero points, and a function that reads them with given ones."""
    groups = weights.unflatten(1, (-1, group))
    low, high = groups.aminmax(dim=-1)
    low, high = (torch.where(low == high, bound, each) for bound, each in ((-1, low), (1, high)))
    scales = (high - low) / 15
    points = (-low / scales).round()
    codes = ((groups / scales[..., None]).round() + points[..., None]).clamp(0, 15).flatten(1).long()
    tensors = dict(qweight=formats.words(codes).T.contiguous(), scales=scales.T.half().contiguous())

    def read(zeros, version=None):
        qzeros = formats.words(zeros.T.long() % 16)
        return autotune.Weight.from_checkpoint("gptq", qzeros=qzeros, checkpoint_format=version, **tensors)

    return points, read


@pytest.mark.parametrize(("outputs", "group"), [(256, 32), (256, 128), (256, 1024), (64, 128), (64, 1024)])
@pytest.mark.parametrize("change", ["none", "outliers", "first group unused"])
def test_asymmetric_gptq_of_version_2_is_refused_unless_it_is_named(outputs, group, change):
    weights = torch.randn(outputs, 1024, generator=torch.Generator().manual_seed(0))
    weights[:, 5::256] *= 8 if change == "outliers" else 1
    weights[:, :128] *= change != "first group unused"
    points, read = asymmetric_gptq(weights, group)
    with pytest.raises(ValueError, match="looks like version 2"):
        read(points)
    for zeros, version in [(points, "gptq_v2"), (points, "gptq"), (points - 1, None)]:
        assert read(zeros, version).shape == weights.shape


@pytest.mark.parametrize("weights", [lambda: torch.rand(256, 1024) - 0.5, lambda: torch.randn(8, 512)])
def test_gptq_whose_values_only_hint_at_version_2_gets_a_warning(weights):
    torch.manual_seed(0)
    points, read = asymmetric_gptq(weights(), 128)
    with pytest.warns(UserWarning, match="may be of version 2"):
        read(points)


@pytest.mark.parametrize("borrows", [True, False])
def test_a_trained_layer_with_an_ambiguous_zero_point_is_refused_with_a_conversion_that_works(borrows):
    weights = torch.randn(64, 1024, generator=torch.Generator().manual_seed(0))
    weights[2, :128] = weights[2, :128].abs()
    points, read = asymmetric_gptq(weights, 128)
    assert points[2, 0] == 0
    true = formats.words(points.T.long())
    stored = true - 0x11111111 if borrows else formats.words((points.T.long() - 1) % 16)
    for version in (None, "gptq"):
        with pytest.raises(ValueError, match="zero points of 0") as refusal:
            read(points - 1, version)
    by_gptqmodel, by_others = re.findall(r"and (qzeros \+ \w+|\(\(.*\))", str(refusal.value))
    assert eval(by_gptqmodel if borrows else by_others, {"qzeros": stored}).equal(true)


def test_an_ambiguous_zero_point_in_random_data_gets_a_warning():
    layer = gptq(8, 128, has_zeros=False)
    with pytest.warns(UserWarning, match="GPTQModel"):
        load(layer, qzeros=torch.tensor([[0x675875F4]], dtype=torch.int32))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        # Nothing follows the last zero point, and four set bits across two zero points are not a 15.
        load(layer, qzeros=torch.tensor([[0xF777773C - 2**32]], dtype=torch.int32))
        load(layer, qzeros=torch.tensor([[0x675875F4 + 0x11111111]], dtype=torch.int32), checkpoint_format="gptq_v2")


def zeros(*shape, dtype=torch.int32):
    return torch.zeros(shape).to(dtype)


HALF, E4M3 = torch.float16, torch.float8_e4m3fn


@pytest.mark.parametrize(
    ("make", "changes", "error", "message"),
    [
        (gptq, dict(qweight=zeros(64, 32), qzeros=zeros(2, 8)), ValueError, "8-bit GPTQ weights are not supported"),
        (gptq, dict(qweight=zeros(64, 32), qzeros=None), ValueError, "8-bit GPTQ"),
        (gptq, dict(qweight=zeros(24, 32), qzeros=zeros(2, 3)), ValueError, "3-bit GPTQ"),
        (gptq, dict(g_idx=torch.arange(256) % 2), ValueError, "g_idx reorders K"),
        (gptq, dict(g_idx=torch.arange(256) // 64), ValueError, "does not fit a group_size of 64"),
        (gptq, dict(g_idx=8 + torch.arange(256) // 128), ValueError, "g_idx starts at group 8"),
        (gptq, dict(group_size="128"), TypeError, "must be an integer, not '128'"),
        (gptq, dict(group_size=160), ValueError, "g_idx has groups of 128"),
        (gptq, dict(checkpoint_format="marlin"), ValueError, "'marlin' is not supported"),
        (gptq, dict(bias=zeros(32)), ValueError, "bias is no part .* pass it to matmul"),
        (gptq, dict(scales=None), ValueError, "needs scales"),
        (gptq, dict(scales=zeros(2, 32)), TypeError, "scales is i32"),
        (gptq, dict(scales=zeros(32, 2, dtype=HALF)), ValueError, r"scales has shape \(32, 2\)"),
        (gptq, dict(qweight=[[0]]), TypeError, "qweight must be a PyTorch tensor or a CuPy array"),
        (gptq, dict(layout="awq", g_idx=None, checkpoint_format=None), ValueError, "scales has shape"),
        (awq, dict(layout="gptq"), ValueError, "scales has shape"),
        (awq, dict(qweight=zeros(32, 32), qzeros=zeros(32, 1), scales=zeros(32, 8, dtype=HALF)), ValueError, "GEMV"),
        (awq, dict(qweight=zeros(8, 256, dtype=torch.int16)), ValueError, "GEMV"),
        (partial(awq, group=16), {}, ValueError, "groups of 16 inputs are not supported"),
        (compressed, dict(weight_packed=zeros(32, 64)), ValueError, "8-bit compressed-tensors"),
        (compressed, dict(weight_shape=[31, 256]), ValueError, "has 32 rows"),
        (compressed, dict(weight_g_idx=torch.arange(256).flip(0) // 128), ValueError, "weight_g_idx reorders K"),
        (compressed, dict(weight_zero_point=zeros(32, 2, dtype=torch.int8)), TypeError, "weight_zero_point is i8"),
        (compressed, dict(weight_global_scale=zeros(1)), ValueError, "NVFP4"),
        (compressed, dict(weight_packed=None, weight=zeros(32, 256, dtype=torch.int8)), ValueError, "int8 compressed"),
        (compressed, dict(layout="bitsandbytes"), ValueError, "'bitsandbytes' is not supported"),
        (mxfp4, dict(layout="nvfp4"), ValueError, "NVFP4"),
        (mxfp4, dict(blocks=zeros(32, 128, dtype=torch.uint8), scales=zeros(32, 16, dtype=E4M3)), ValueError, "NVFP4"),
        (mxfp4, dict(scales=zeros(32, 7, dtype=torch.uint8)), ValueError, "blocks has shape"),
        (fp8, dict(weight=zeros(32, 256, dtype=HALF)), TypeError, "weight is f16, but must be e4m3"),
        (fp8, dict(weight_scale=zeros(1, dtype=HALF)), ValueError, "two names for one tensor"),
        (fp8, dict(weight_scale_inv=zeros(3, dtype=HALF)), ValueError, "one for each output"),
        (fp8, dict(weight_block_size=128), ValueError, "gives the outputs and the inputs"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(library, make, changes, error, message):
    with pytest.raises(error, match=message):
        load(make(32, 256), **changes)
    assert library.weights == {}


def test_a_weight_is_shared_by_copies_and_never_saved():
    weight = load(mxfp4(64, 128))
    assert (repr(weight), weight.nbytes) == ("autotune.Weight(shape=(64, 128), format='mxfp4')", 64 * (64 + 4))
    assert copy.deepcopy([weight])[0] is weight
    with pytest.raises(TypeError, match="cannot be saved"):
        pickle.dumps(weight)
