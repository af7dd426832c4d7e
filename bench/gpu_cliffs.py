"""Sweeps a decoder layer on a GPU over widths, rows and contexts. Lists where less work takes longer."""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from table import output_of
from workloads import gpu_precisions

PRECISIONS = ["float32", "float16", "bfloat16", "int8", "fp8"]
WIDTHS = [512, 1024, 1536, 2048, 3072, 4096, 6144, 8192]
# The engine pads a step's rows, and these reach each padded count.
ROWS = [1, 4, 8, 16, 32, 64, 128, 256, 384, 512]
CONTEXTS = [32, 250, 1000, 4000, 16000, 32000]
ALLOWED = 1.1


class Work(NamedTuple):
    width: int
    rows: int
    context: int

    def __str__(self) -> str:
        return f"{self.width} x {self.rows} after {self.context}"


def layer_table(build: Path, precision: str, widths: list[int], contexts: list[int]) -> str:
    command = [build / "bin/gpu_layer_speed", "--precision", precision, "--widths", *widths]
    return output_of([*command, "--rows", *ROWS, "--contexts", *contexts])


def microseconds_in(table: str) -> dict[Work, float]:
    times = {}
    for line in table.splitlines()[2:]:
        width, context, *cells = line.split("|")[1:-1]
        for rows, cell in zip(ROWS, cells, strict=True):
            if cell.strip():
                times[Work(int(width), rows, int(context))] = float(cell)
    return times


def cliffs_in(times: dict[Work, float]) -> list[tuple[Work, Work]]:
    """Each work that takes too long, with the fastest of those that are no smaller in any way."""
    cliffs = []
    for work, time in times.items():
        larger = [other for other in times if all(a >= b for a, b in zip(other, work, strict=True))]
        fastest = min(larger, key=times.__getitem__)
        if time > ALLOWED * times[fastest]:
            cliffs.append((work, fastest))
    return cliffs


def sweep(build: Path, precisions: list[str], widths: list[int], shows_times: bool) -> None:
    # Compiling takes longer than measuring, so it is first done on several cores.
    with ThreadPoolExecutor(max(1, len(os.sched_getaffinity(0)) // 3)) as pool:
        list(pool.map(lambda precision: layer_table(build, precision, widths, [0]), precisions))
    for precision in precisions:
        table = layer_table(build, precision, widths, CONTEXTS)
        times = microseconds_in(table)
        cliffs = cliffs_in(times)
        print(f"\n{table}" * shows_times + f"\n{precision}: {len(cliffs)} cliffs in {len(times)} sizes.")
        for less, more in cliffs:
            print(f"- {less} takes {times[less]} microseconds, but {more} takes {times[more]}.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, help="default: all that the GPU has")
    parser.add_argument("--widths", nargs="+", type=int, default=WIDTHS, help="multiples of 512")
    parser.add_argument("--times", action="store_true", help="print every size's microseconds too")
    arguments = parser.parse_args()
    sweep(
        arguments.build,
        arguments.precisions or gpu_precisions(*PRECISIONS),
        arguments.widths,
        arguments.times,
    )


if __name__ == "__main__":
    main()
