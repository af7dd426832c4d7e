"""The matrix libraries that CTranslate2 can use, each with the environment that selects it."""

import functools
import json
import os
import sys
from pathlib import Path

import workloads
from table import output_of

Libraries = dict[str, dict[str, str]]


def on_cpu() -> Libraries:
    """On other makers' processors, MKL's int8 products are several times slower than oneDNN's."""
    libraries = {"oneDNN": {"CT2_USE_MKL": "0"}}
    if "GenuineIntel" in Path("/proc/cpuinfo").read_text():
        libraries |= {
            "MKL": {"CT2_USE_MKL": "1", "CT2_USE_EXPERIMENTAL_PACKED_GEMM": "0"},
            "MKL packed": {"CT2_USE_MKL": "1", "CT2_USE_EXPERIMENTAL_PACKED_GEMM": "1"},
        }
    return libraries


@functools.cache
def _on_gpu(build: Path) -> Libraries:
    """The release that Tolka uses. The wheel asks for cuBLAS 12 by name, but also runs with 13."""
    report = json.loads(output_of([build / "bin/tolka", "doctor", "--json"]))
    chosen = [Path(found["path"]) for gpu in report["gpus"] for found in gpu["cublaslt"] if found["chosen"]]
    if not chosen:
        sys.exit("CTranslate2 needs cuBLAS. See `tolka doctor`, or pass --no-peer.")
    link = workloads.work_folder(build).resolve() / "libcublas.so.12"
    link.unlink(missing_ok=True)
    link.symlink_to(chosen[0].with_name(chosen[0].name.replace("cublasLt", "cublas")))
    folders = [link.parent, chosen[0].parent, os.environ.get("LD_LIBRARY_PATH")]
    return {"cuBLAS": {"LD_LIBRARY_PATH": ":".join(str(folder) for folder in folders if folder)}}


def on(device: str, build: Path) -> Libraries:
    return on_cpu() if device == "cpu" else _on_gpu(build)
