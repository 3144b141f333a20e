import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import autotune

COMMAND = Path(sys.executable).with_name("autotune")


def test_results_are_objects(scripted, capsys):
    [result] = autotune.tune(
        (64, 32, 16), math="fma", template="direct", set={"block_x": [8, 16]}, trials=3, force=True, reads_c=False
    )
    assert result.sizes == {"m": 64, "n": 32, "k": 16, "batch": 1}
    assert (result.gpu, result.template, result.variant["reads_c"]) == ("Scripted H100", "direct", 0)
    assert result.config["block_x"] in (8, 16)
    assert result.details["trials"] == 3
    assert "racing" in capsys.readouterr().err


@pytest.mark.parametrize("options", [{}, {"back_to_back": True}, {"separate_calls": False}])
def test_calls_are_separated_unless_an_option_says_otherwise(scripted, options):
    [result] = autotune.tune(64, math="fma", trials=2, quiet=True, **options)
    assert result.details["separate_calls"] == (not options)


def test_it_writes_to_the_first_configured_database(scripted, kernels, capsys):
    autotune.configure(["-my $file.db"])
    [result] = autotune.tune({"n": 1000}, kernel=kernels / "reduce.toml", trials=2, quiet=True)
    assert (result.operation, result.sizes) == ("reduce", {"n": 1000})
    assert Path("-my $file.db").exists()
    assert capsys.readouterr().err == ""


def test_a_failure_keeps_the_other_results(scripted):
    Path("shapes.csv").write_text("m,n,k\n64,64,64\n400000,400000,8\n")
    with pytest.raises(autotune.TuningError, match=r"shapes\.csv:3: .* does not fit") as raised:
        autotune.tune(workload="shapes.csv", dtype="bf16", trials=2)
    assert [each.sizes["m"] for each in raised.value.results] == [64]


def test_bad_input_is_a_value_error():
    with pytest.raises(ValueError, match="^bad shape '3x'"):
        autotune.tune("3x")
    with pytest.raises(ValueError, match="--dtyp"):
        autotune.tune(64, dtyp="bf16")


def test_the_command_is_installed_with_the_shipped_winners():
    assert autotune.__version__ == version("gpu-autotune")
    words = [COMMAND, "query", "--shape", "2048", "--dtype", "bf16", "--gpu", "H100", "--json"]
    [result] = json.loads(subprocess.check_output(words))["results"]
    assert Path(result["database"]).is_relative_to(Path(autotune.__file__).resolve().parent)


def test_the_command_is_installed_with_the_drop_in():
    maps = subprocess.check_output([COMMAND, "run", "--", "cat", "/proc/self/maps"], text=True)
    assert str(Path(autotune.__file__).resolve().parent / "lib/libautotune_cublas.so") in maps
    assert (Path(autotune.__file__).parent / "lib/libautotune_capture.so").is_file()


def test_nvrtc_and_the_headers_are_those_of_nvidias_packages(kernels, tmp_path):
    manifest = kernels.parents[1] / "tests/support/hopper_features.toml"
    words = [
        COMMAND,
        "compile",
        "--kernel",
        manifest,
        "--shape",
        "128x96",
        "--arch",
        "sm_90a",
        "--trials",
        "1",
        "--json",
    ]
    environment = {"LD_DEBUG": "libs", "CUDA_HOME": str(tmp_path)}
    ending = subprocess.run(words, env=environment, capture_output=True, text=True, check=True)
    assert json.loads(ending.stdout)["results"][0]["compiled"]
    loaded = [line for line in ending.stderr.splitlines() if "calling init" in line and "nvrtc" in line]
    assert loaded
    assert all("/nvidia/cu13/lib/" in line for line in loaded)
