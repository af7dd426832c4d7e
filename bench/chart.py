"""Draws the ratios of docs/performance.md as bars, and prints the SVG that is docs/speed.svg."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs/performance.md"
WIDTH, LEFT, ROW = 720, 260, 22


def groups(page: str) -> Iterator[tuple[str, list[tuple[str, float]]]]:
    """Each table that follows a comment such as <!-- chart: TITLE -->, with its rows' names and ratios."""
    for title, table in re.findall(r"<!-- chart: (.+) -->\n+((?:\|.*\n)+)", page):
        heading, _, *rows = ([cell.strip() for cell in line.split("|")[1:]] for line in table.splitlines())
        yield title, [(row[0].replace("`", ""), float(row[heading.index("Ratio")])) for row in rows]


def draw(page: str) -> str:
    found = list(groups(page))
    unit = (WIDTH - LEFT - 60) / max(ratio for _, rows in found for _, ratio in rows)
    parts: list[str] = []

    def text(x: float, y: int, words: str, style: str = "") -> None:
        parts.append(f'<text x="{x:.0f}" y="{y}"{style}>{html.escape(words)}</text>')

    y = 0
    for title, rows in found:
        y += ROW + 8
        text(12, y, title, ' font-weight="bold"')
        top = y + 6
        for name, ratio in rows:
            y += ROW
            text(LEFT - 8, y, name, ' text-anchor="end"')
            parts.append(
                f'<rect x="{LEFT}" y="{y - 13}" width="{ratio * unit:.0f}" height="16" fill="#4c8fd6"/>'
            )
            text(LEFT + ratio * unit + 6, y, f"{ratio:g}x")
        parts.append(f'<path d="M{LEFT + unit:.0f} {top}V{y + 6}" stroke="#222" stroke-dasharray="3 2"/>')
    text(LEFT + unit, y + ROW, "the peer's speed", ' text-anchor="middle"')
    size = f'width="{WIDTH}" height="{y + ROW + 12}"'
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#222">'
    )
    return "\n".join([start, f'<rect {size} fill="#fff"/>', *parts, "</svg>"])


if __name__ == "__main__":
    print(draw(PAGE.read_text()))
