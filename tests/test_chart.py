import subprocess
import sys

from support.program import ROOT


def test_the_readmes_chart_has_the_figures_of_the_manual():
    drawn = subprocess.run([sys.executable, ROOT / "bench/chart.py"], capture_output=True, check=True).stdout
    assert drawn == (ROOT / "docs/speed.svg").read_bytes()
