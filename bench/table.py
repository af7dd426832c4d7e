"""Runs engines in turn, each in a process of its own, and makes a row of a Markdown table."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

HEADING = (
    "| Work | Tokens/s, Tolka / peer | Ratio | Share of the limit | Peak MB | Quality "
    "| The peer, at its best |\n" + "|---" * 7 + "|"
)


@dataclass(frozen=True)
class Measurement:
    tokens_per_second: float
    peak_megabytes: float | None
    quality: str = "-"
    tokens: int = 0


def output_of(command: Sequence[object], environment: dict[str, str] | None = None) -> str:
    words = list(map(str, command))
    done = subprocess.run(words, env=os.environ | (environment or {}), capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    return done.stdout


@dataclass(frozen=True)
class Engine:
    """A program that reports through harness.h or harness.py."""

    command: list[str]
    settings: str = ""
    environment: dict[str, str] = field(default_factory=dict)

    def run(self, flags: Sequence[str] = (), quality: Callable[[], str] = lambda: "-") -> Measurement:
        found = json.loads(output_of([*self.command, *flags], self.environment))
        return Measurement(
            found["tokens"] / found["seconds"], found["peak_kilobytes"] / 1024, quality(), found["tokens"]
        )


Rival = tuple[str, Callable[[], Measurement]]
Limit = Callable[[int], float | None]  # Tokens a second, for the work that gave so many tokens.


def fastest(rivals: Sequence[Rival]) -> Rival:
    def speed(rival: Rival) -> float:
        found = rival[1]().tokens_per_second
        print(f"  {rival[0]}: {found:,.1f}", file=sys.stderr)
        return found

    return max(rivals, key=speed)


def row(name: str, rivals: Sequence[Rival], runs: int, limit: Limit) -> str:
    """Tolka comes first, and then the peer if there is one. Each one's median counts."""
    rounds = [[measure() for _, measure in rivals] for _ in range(runs)]
    medians = [
        sorted(column, key=lambda run: run.tokens_per_second)[runs // 2]
        for column in zip(*rounds, strict=True)
    ]
    most = limit(medians[0].tokens)
    cells = [
        name,
        " / ".join(f"{run.tokens_per_second:,.{int(run.tokens_per_second < 20)}f}" for run in medians),
        f"{medians[0].tokens_per_second / medians[1].tokens_per_second:.2f}" if len(rivals) > 1 else "-",
        f"{medians[0].tokens_per_second / most:.0%}" if most else "-",
        " / ".join(f"{run.peak_megabytes:.0f}" if run.peak_megabytes else "-" for run in medians),
        " / ".join(run.quality for run in medians),
        rivals[-1][0] if len(rivals) > 1 else "-",
    ]
    return f"| {' | '.join(cells)} |"
