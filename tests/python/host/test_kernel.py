import copy

import numpy as np
import pytest

import autotune


@pytest.fixture
def reduce(stand_in, kernels):
    return autotune.Kernel(kernels / "reduce.toml")


def test_it_knows_its_signature(reduce):
    assert (reduce.name, reduce.sizes, reduce.arguments) == ("reduce", ("n",), ("out", "in", "scale"))


def test_sizes_may_be_named_and_the_library_may_be_opened_again(reduce, on_gpu, capfd):
    out, values = on_gpu(np.zeros(1, np.float32)), on_gpu(np.zeros(100, np.float32))
    copy.deepcopy(reduce)(100, out, values, 0.5)
    autotune.configure(max_sms=8)
    reduce({"n": 99}, out, values, 2)
    assert [line.split()[2] for line in capfd.readouterr().err.splitlines()] == ["n=100", "n=99"]


@pytest.mark.parametrize(
    ("sizes", "values", "scale", "error", "message"),
    [
        ([101], np.zeros(100, np.float32), [1], ValueError, "in has 100 elements, but these sizes need 101"),
        ([50], np.zeros(100, np.float32)[::2], [1], ValueError, "in must be contiguous"),
        ([50], np.zeros(100, np.float32)[1:], [1], ValueError, "in is not aligned to 16"),
        ([100], np.zeros(100, np.int32), [1], TypeError, "in must be f32, not i32"),
        ([100], np.zeros(100, np.float32), [], TypeError, "takes 3 arguments after its sizes: out, in, scale"),
        ([100], np.zeros(100, np.float32), [1e300], ValueError, "scale must be a scalar that fits in f32"),
        ([1, 2], np.zeros(100, np.float32), [1], ValueError, "reduce has 1 sizes: n"),
        ({"m": 1}, np.zeros(100, np.float32), [1], ValueError, r"are \['n'\], not \['m'\]"),
    ],
)
def test_a_bad_call_is_refused_by_name(reduce, on_gpu, sizes, values, scale, error, message):
    with pytest.raises(error, match=message):
        reduce(sizes, on_gpu(np.zeros(1, np.float32)), on_gpu(values), *scale)


def test_a_missing_manifest_is_named():
    with pytest.raises(ValueError, match=r"missing\.toml"):
        autotune.Kernel("missing.toml")


def test_the_stream_must_be_on_the_arrays_gpu(reduce, on_gpu):
    with pytest.raises(ValueError, match="arrays are on GPU 2, but the stream is on GPU 0"):
        reduce(4, on_gpu(np.zeros(1, np.float32), 2), on_gpu(np.zeros(4, np.float32), 2), 1)


@pytest.fixture
def steps(stand_in, tmp_path):
    (tmp_path / "steps.cu").write_text("")
    (tmp_path / "steps.toml").write_text("""source = "steps.cu"
shape = ["n"]
interface = ["steps"]
arguments = [
  { name = "y", type = "bytes", count = "4 * n * steps", access = "write" },
  { name = "h", type = "f16", sample = 1 },
  { name = "b", type = "bf16", sample = 1 },
]
parameters = { steps = [1, 2], staging = ["l1", "shared"] }
launch = { entry = "k", grid = "n", block = 1 }
""")
    return autotune.Kernel(tmp_path / "steps.toml")


def test_a_kernel_with_an_interface_is_bound_before_it_is_called(steps, on_gpu):
    out = on_gpu(np.zeros(10, np.float32))
    with pytest.raises(ValueError, match="must be bound first"):
        steps(10, out, 1, 1)
    assert steps.select(10) == {"steps": 1, "staging": "l1"}
    steps.bind(steps.select(10))(10, out, 0.5, 0.5)
    double = copy.deepcopy(steps.bind({"steps": 2}))
    assert double.select(10)["steps"] == 2
    with pytest.raises(ValueError, match="y has 10 elements, but these sizes need 20"):
        double(10, out, 1, 1)
    with pytest.raises(ValueError, match="h must be a scalar that fits in f16"):
        double(5, out, 1e6, 1)
