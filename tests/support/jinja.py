"""Runs templates through our interpreter, and through Jinja as transformers sets it up."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from support.drivers import find_driver
from support.program import Tolka


def render_all(tolka: Tolka, cases: list[tuple[str, dict]]) -> list[dict[str, str]]:
    """For each template and its variables, the "text" and its "quoted" bytes, or the "error"."""
    lines = "".join(json.dumps(case) + "\n" for case in cases)
    done = subprocess.run(
        [find_driver(tolka, "run_template")], input=lines, capture_output=True, text=True, check=True
    )
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]]


def render_by_jinja(source: str, variables: dict) -> str | None:
    """None if it fails."""
    import jinja2.ext
    import jinja2.sandbox

    def tojson(value, ensure_ascii=False, indent=None, separators=None, sort_keys=False):
        return json.dumps(
            value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
        )

    jinja = jinja2.sandbox.ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[jinja2.ext.loopcontrols]
    )
    jinja.filters["tojson"] = tojson
    jinja.globals["strftime_now"] = time.strftime
    source = re.sub(r"(%-? *)generation", r"\1filter string", source).replace("endgeneration", "endfilter")
    try:
        return jinja.from_string(source).render(variables)
    except Exception:
        return None


def published_templates() -> list[Path]:
    folder = os.environ.get("TOLKA_CHAT_TEMPLATES")
    if not folder:
        pytest.skip(
            "TOLKA_CHAT_TEMPLATES names no folder of .jinja files, such as llama.cpp's models/templates"
        )
    return sorted(Path(folder).glob("*.jinja"))
