#!/usr/bin/env python3
"""Writes the first table of docs/performance.md and the chart docs/speed.svg from the JSON of tuning or `bench`."""

import argparse
import json
import math
import re
from html import escape
from pathlib import Path

from regimes import ALIGNED_16_BIT
from runs import Json

DOCS = Path(__file__).resolve().parent.parent / "docs"

WIDTH, LEFT, RIGHT, TOP, ROW = 760, 100, 690, 64, 24
TICKS = (0.8, 1, 1.25, 1.5, 2, 3, 4, 6)
STYLE = """
text { font: 13px sans-serif; fill: #1f2328 }
line { stroke: #d1d9e0 }
.level { stroke: #59636e }
circle { fill: #0969da; opacity: 0.5 }
.loss { fill: #bc4c00 }
rect { fill: #1f2328 }
@media (prefers-color-scheme: dark) {
  text, rect { fill: #f0f6fc }
  line { stroke: #3d444d }
  .level { stroke: #9198a1 }
  circle { fill: #4493f8; opacity: 0.7 }
  .loss { fill: #f0883e }
}
"""


def means_in_order(report: Json) -> list[Json]:
    """The regimes of aligned 16-bit products come first."""
    places = {label: place for place, label in enumerate(ALIGNED_16_BIT)}
    return sorted(report["labels"], key=lambda mean: places.get(mean["label"], len(places)))


def means_table(regimes: Json, suite: Json) -> str:
    rows = [
        f"| {shapes} | {mean['label']} | {mean['count']} | {mean['geometric_mean']:.3f} | {mean['worst']:.3f} |"
        for shapes, report in (("random", regimes), ("suite", suite))
        for mean in means_in_order(report)
    ]
    return "\n".join(["| Shapes | Label | Cases | Mean | Worst |", "|---|---|---|---|---|", *rows])


def chart(report: Json) -> str:
    ratios = [*TICKS, *(case["ratio"] for case in report["results"])]
    low, high = min(ratios), max(ratios)

    def x(ratio: float) -> str:
        return f"{LEFT + (RIGHT - LEFT) * math.log(ratio / low) / math.log(high / low):.1f}"

    def text(left: object, top: int, anchor: str, words: str) -> str:
        return f'<text x="{left}" y="{top}" text-anchor="{anchor}">{escape(words)}</text>'

    bottom = TOP + ROW * len(report["labels"])
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 16}">',
        f"<style>{STYLE}</style>",
        text(LEFT, 16, "start", f"Speed as a multiple of cuBLAS's, on an {report['gpu']['name']}"),
        text(LEFT, 34, "start", "A dot is a problem; a bar is the geometric mean. Another kernel follows every call."),
        text(WIDTH - 10, TOP - 22, "end", "mean"),
    ]
    for tick in TICKS:
        kind = "level" if tick == 1 else "tick"
        parts.append(f'<line class="{kind}" x1="{x(tick)}" x2="{x(tick)}" y1="{TOP - 14}" y2="{bottom - 10}"/>')
        parts.append(text(x(tick), bottom + 8, "middle", f"{tick:g}"))
    for row, mean in enumerate(means_in_order(report)):
        y = TOP + ROW * row
        parts.append(text(LEFT - 14, y + 4, "end", mean["label"]))
        for case in report["results"]:
            if case["label"] == mean["label"]:
                kind = "loss" if case["ratio"] < 1 else "win"
                parts.append(f'<circle class="{kind}" cx="{x(case["ratio"])}" cy="{y}" r="4.5"/>')
        parts.append(f'<rect x="{x(mean["geometric_mean"])}" y="{y - 9}" width="2" height="18"/>')
        parts.append(text(WIDTH - 10, y + 4, "end", f"{mean['geometric_mean']:.2f}"))
    return "\n".join([*parts, "</svg>", ""])


def with_section(page: str, name: str, content: str) -> str:
    before, _, after = re.split(f"<!-- /?{name} -->", page)
    return f"{before}<!-- {name} -->\n{content}\n<!-- /{name} -->{after}"


def why_unfit(report: Json) -> str | None:
    if "labels" not in report:
        return "it must be the JSON of tuning or `bench` with --workload"
    if not report["separate_calls"]:
        return "its calls ran back to back; measure without --back-to-back"
    if report["cache"] != "cold" or report.get("quick"):
        return "it must be measured without --cache warm and --quick"
    if any(case.get("match", "exact") != "exact" or case.get("partial") for case in report["results"]):
        return "every case must be fully tuned first"
    if report["failures"] or any(case["ratio"] is None for case in report["results"]):
        return "every case must be measured beside cuBLAS"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("regimes", type=Path, help="the JSON for the workload that regimes.py prints")
    parser.add_argument("suite", type=Path, help="the JSON for suite.csv")
    arguments = parser.parse_args()

    def read(path: Path) -> Json:
        report: Json = json.loads(path.read_text())
        if cause := why_unfit(report):
            parser.error(f"{path}: {cause}")
        return report

    regimes, suite = read(arguments.regimes), read(arguments.suite)
    if regimes["gpu"] != suite["gpu"]:
        parser.error("the two files are from different GPUs")

    path = DOCS / "performance.md"
    path.write_text(with_section(path.read_text(), "means", means_table(regimes, suite)))
    (DOCS / "speed.svg").write_text(chart(regimes))


if __name__ == "__main__":
    main()
