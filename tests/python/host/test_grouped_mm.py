"""The kernel that `enable` gives aten::_grouped_mm, registered for CPU tensors."""

import pytest

torch = pytest.importorskip("torch")
import emulated  # noqa: E402

import autotune.torch  # noqa: E402
from autotune.torch import _grouped  # noqa: E402

UNKNOWN, QUEUED, NOT_FASTER = range(3)


class Judge(emulated.Library):
    """Gives every product the same verdict."""

    verdict = UNKNOWN, 0.0, False
    selected = None
    questions = selections = 0

    def grouped_if_faster(self, args, a, b, c, ends, stream):
        self.questions += 1
        if self.verdict[0] == QUEUED:
            self.gemm(args, a, b, c, 0, 0, 0, ends, 1, 0, 0, stream, None)
        return self.verdict

    def selected_speed(self, args, stream):
        self.selections += 1
        if isinstance(self.selected, Exception):
            raise self.selected
        return self.selected or self.verdict[1]


@pytest.fixture(autouse=True)
def on_cpu(monkeypatch):
    monkeypatch.setattr(_grouped, "_DISPATCH_KEY", "CPU")
    monkeypatch.setattr(_grouped, "TorchArrays", lambda torch: emulated.CpuTensors())
    yield
    autotune.torch.disable()


@pytest.fixture
def library():
    autotune.torch.enable()
    autotune._library.serving = autotune._library.serving[0] + 1, Judge()
    return autotune._library.serving[1]


def integers(*shape, dtype=torch.bfloat16):
    return torch.randint(-1, 2, shape).to(dtype)


def inputs(n=24):
    return integers(40, 16), integers(3, n, 16).mT, torch.tensor([8, 16, 40], dtype=torch.int32)


def stock(function, *arguments, **keywords):
    _grouped.uninstall()
    try:
        return function(*arguments, **keywords)
    finally:
        _grouped.install()


@pytest.mark.parametrize(
    ("verdict", "selected", "counts"),
    [
        ((QUEUED, 1.2, False), None, (1, 0, 3)),
        ((NOT_FASTER, _grouped._least_speed(0), True), None, (1, 1, 3)),
        ((NOT_FASTER, _grouped._least_speed(0), True), 0.1, (1, 1, 0)),
        ((NOT_FASTER, _grouped._least_speed(0) - 0.01, True), None, (1, 0, 0)),
        ((UNKNOWN, 1.2, True), None, (1, 0, 0)),
        ((UNKNOWN, 0.0, False), None, (3, 0, 0)),  # Each call is being recorded.
    ],
)
def test_only_what_is_known_to_be_fast_is_compiled_and_served(library, verdict, selected, counts):
    library.verdict, library.selected, given = verdict, selected, inputs(n=21)
    expected = stock(torch._grouped_mm, *given)
    for _ in range(3):
        torch.testing.assert_close(torch._grouped_mm(*given), expected, rtol=0, atol=0, check_stride=True)
    assert (library.questions, library.selections, len(library.calls)) == counts


def test_a_failure_leaves_the_product_to_pytorch(library):
    library.verdict, library.selected, given = (NOT_FASTER, 1.0, True), autotune.Error("no compiler"), inputs()
    with pytest.warns(UserWarning, match="no compiler; leaving"):
        assert torch.equal(torch._grouped_mm(*given), stock(torch._grouped_mm, *given))


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("is_k_major", [False, True])
def test_both_gradients_are_served(library, is_k_major, is_compiled):
    def with_gradients(function, a, b, ends):
        output = function(a.requires_grad_(), b.requires_grad_(), ends)
        return [output, *torch.autograd.grad(output, (a, b), output.detach().sign())]

    library.verdict, (a, b, ends) = (QUEUED, 1.2, False), inputs()
    b = b if is_k_major else b.contiguous()
    function = torch.compile(torch._grouped_mm, backend="aot_eager") if is_compiled else torch._grouped_mm
    expected = stock(with_gradients, torch._grouped_mm, a, b, ends)
    torch.testing.assert_close(with_gradients(function, a, b, ends), expected, rtol=0, atol=0, check_stride=True)
    assert sorted(each.groups[:2] for each in library.calls) == [(0, 3), (0, 3), (1, 3)]


@pytest.mark.parametrize(
    "changes",
    [
        dict(input=integers(40, 16, dtype=torch.float32), mat2=integers(3, 16, 24, dtype=torch.float32)),
        dict(input=integers(3, 40, 16), offs=None),
        dict(input=integers(3, 8, 16), mat2=integers(16, 40)),
        dict(input=integers(0, 16), offs=torch.zeros(3, dtype=torch.int32)),
        dict(input=integers(40, 17)[:, :16]),
        dict(input=integers(40, 32)[:, ::2]),
        dict(input=integers(40, 24)),
        dict(mat2=integers(4, 16, 24)),
        dict(offs=torch.tensor([8, 16, 40])),
        dict(offs=None),
        dict(bias=integers(3, 24)),
        dict(out_dtype=torch.float32),
    ],
)
def test_other_calls_and_errors_are_pytorchs(library, changes):
    def outcome():
        try:
            return torch._grouped_mm(**{**given, **changes}).tolist()
        except RuntimeError as error:
            return type(error), str(error)

    library.verdict, given = (QUEUED, 1.2, False), dict(zip(("input", "mat2", "offs"), inputs(), strict=True))
    assert outcome() == stock(outcome)
    assert library.questions == 0


def is_overridden():
    return "_grouped.py" in torch._C._dispatch_dump("aten::_grouped_mm")


def test_disable_undoes_enable(monkeypatch, capfd, recwarn):
    for _ in range(2):
        autotune.torch.enable()
        autotune.torch.enable()
        assert is_overridden()
        autotune.torch.disable()
        assert not is_overridden()
    monkeypatch.setenv("AUTOTUNE_SERVE", "never")
    autotune.torch.enable()
    assert not is_overridden()
    assert (capfd.readouterr().err, recwarn.list) == ("", [])


def test_a_forwarded_product_is_recorded_for_tuning(stand_in, monkeypatch):
    tuned = []
    monkeypatch.setattr(autotune._tuning, "tune", lambda **options: tuned.append(options) or [])
    given = inputs()
    autotune.torch.enable()
    autotune.torch.tune(torch._grouped_mm, given)
    [options] = tuned
    assert options["kernel"] is None
    assert "40,24,16,3," in options["workload"].with_suffix(".grouped.csv").read_text()
