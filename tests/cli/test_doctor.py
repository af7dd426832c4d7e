"""The real program on the real machine. tests/doctor has the simulated ones."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.program import text_of

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
STUB = next(Path("/usr/local").glob("cuda*/**/stubs/libcuda.so"), None)
VENDORS = {file.read_text().strip() for file in Path("/sys/bus/pci/devices").glob("*/vendor")}
LACKS_CARD = bool(VENDORS) and "0x10de" not in VENDORS and not Path("/dev/nvidiactl").exists()


def examine(tolka, **environment):
    done = tolka.run("doctor", "--json", env=environment)
    assert done.status == 0, done.error
    return json.loads(done.output)


def test_passes_its_self_tests(tolka, device):
    report = examine(tolka, **(NO_GPU if device == "cpu" else {}))
    name = "cpu" if device == "cpu" else "cuda:0"
    tests = [test for test in report["self_tests"] if test["device"] == name]
    assert report["devices"][0] == name
    expected = ["float32", "int8"]
    if device == "cuda":
        gpu = report["gpus"][0]
        expected += ["float16", "bfloat16"]
        (nvrtc,) = (tuple(map(int, found["cuda"].split("."))) for found in gpu["nvrtc"] if found["chosen"])
        if gpu["capability"] >= 89 and gpu["kernels"]["tier"] in ("ampere", "hopper") and nvrtc >= (12, 1):
            expected.append("fp8")
    assert sorted(test["precision"] for test in tests) == sorted(expected)
    for test in tests:
        assert test["failure"] is None
        assert test["tokens_per_second"] > 0
        assert test["flops"] > 0


def test_names_features_that_the_kernel_reports_too(tolka):
    cpu = examine(tolka, **NO_GPU)["cpu"]
    if cpu["architecture"] != subprocess.check_output(["uname", "-m"], text=True).strip():
        pytest.skip("the program runs under an emulator")
    flags = set(Path("/proc/cpuinfo").read_text().split())
    for ours, theirs in {"avx2": "avx2", "avx512_vnni": "avx512_vnni", "dotprod": "asimddp"}.items():
        assert (ours in cpu["features"]) == (theirs in flags)


@pytest.mark.skipif(not LACKS_CARD, reason="the machine may have an NVIDIA card")
def test_no_card_is_no_problem(tolka):
    assert examine(tolka)["problems"] == []


def test_fails_only_when_nothing_runs(tolka):
    assert tolka.run("doctor", env=NO_GPU).lines[-1] == "Tolka runs on the CPU."
    done = tolka.run("doctor", env=NO_GPU | {"TOLKA_CPU_ISA": "mmx"})
    assert done.failed("no device passes its self-test")
    assert b"unset TOLKA_CPU_ISA" in done.output


@pytest.mark.parametrize("kind", ["stub", "placeholder"])
def test_a_false_driver_is_explained_and_stops_nothing(tolka, copier, gpu_problem, tmp_path, kind):
    library = tmp_path / "libcuda.so.1"
    if kind == "placeholder":
        library.touch()
    elif STUB:
        library.symlink_to(STUB)
    else:
        pytest.skip("no CUDA toolkit is installed to take the stub from")
    environment = {"LD_LIBRARY_PATH": str(tmp_path)}
    report = examine(tolka, **environment)
    assert kind in report["driver"]["libraries"][0]["reason"]
    assert any(kind in problem["cause"] for problem in report["problems"]) == (not LACKS_CARD)
    assert report["devices"][0] == ("cpu" if gpu_problem else "cuda:0")

    done = tolka.run("translate", "-m", copier, "--device", "auto", text=b"a b\n", env=environment)
    assert len(done.lines) == 1
    assert ("tolka doctor" in done.error) == bool(gpu_problem)


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_the_kernel_cache_survives_races_damage_and_a_read_only_home(tolka, copier, device, tmp_path):
    def translate(environment):
        text = text_of(["a b"])  # Two lines may or may not share a step, which changes the kernels.
        return tolka.run("translate", "-m", copier, "--device", device, text=text, env=environment).lines

    cache = {"TOLKA_CACHE": str(tmp_path / "cache")}
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(translate, [cache] * 4)
    assert others == [first] * 3

    entries = list((tmp_path / "cache/kernels").iterdir())
    assert len(entries) > 3
    for number, entry in enumerate(entries):
        data = entry.read_bytes()
        entry.write_bytes(data[: len(data) // 2] if number % 2 else data[:200] + bytes(100) + data[300:])
    assert translate(cache) == first

    read_only = {"TOLKA_CACHE": "", "XDG_CACHE_HOME": "", "HOME": "/proc", "TMPDIR": str(tmp_path)}
    assert translate(read_only) == first
    assert len(list(tmp_path.glob("tolka-kernels-*/*.entry"))) == len(entries)
