#!/usr/bin/env python3
"""Writes the tables of docs/performance.md and the chart docs/speed.svg from the JSON of `autotune --workload`."""

import argparse
import json
import math
import re
from html import escape
from pathlib import Path
from typing import Any

Json = dict[str, Any]

DOCS = Path(__file__).resolve().parent.parent / "docs"

WIDTH, LEFT, RIGHT, TOP, ROW = 760, 90, 690, 64, 24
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


def case_name(case: Json) -> str:
    variant, sizes = case["problem"]["variant"], case["problem"]["sizes"]
    words = [variant["dtype"], "{m}x{n}x{k}".format(**sizes), variant["layout"]]
    if variant["dtype"] == "f32":
        words.insert(1, variant["math"])
    if sizes["batch"] > 1:
        words.append(f"batch {sizes['batch']}")
    if variant["epilogue"] != "none":
        words.append(variant["epilogue"])
    return " ".join(words)


def table(header: str, rows: list[list[str]]) -> str:
    rule = "|" + "---|" * len(rows[0])
    return "\n".join([f"| {header} |", rule, *(f"| {' | '.join(row)} |" for row in rows)])


def means_table(bench: Json, separate: Json) -> str:
    apart = {mean["label"]: f"{mean['geometric_mean']:.3f}" for mean in separate["labels"]}
    rows = [
        [m["label"], str(m["count"]), f"{m['geometric_mean']:.3f}", f"{m['worst']:.3f}", apart.get(m["label"], "")]
        for m in bench["labels"]
    ]
    return table("Label | Cases | Geometric mean | Worst | Mean, separate calls", rows)


def cases_table(bench: Json, separate: Json) -> str:
    apart = {json.dumps(case["problem"]): f"{case['ratio']:.3f}" for case in separate["results"]}
    rows = [
        [
            case["label"],
            case_name(case),
            case["template"],
            f"{case['seconds'] * 1e6:.1f}",
            f"{case['spread']:.1%}",
            f"{case['roofline']['share']:.0%}" if case["roofline"] else "",
            f"{case['baseline']['seconds'] * 1e6:.1f}",
            f"{case['ratio']:.3f}",
            apart.get(json.dumps(case["problem"]), ""),
        ]
        for case in bench["results"]
    ]
    return table("Label | Problem | Template | us | Spread | Roofline | cuBLAS, us | Ratio | Separate calls", rows)


def chart(bench: Json) -> str:
    ratios = [*TICKS, *(case["ratio"] for case in bench["results"])]
    low, high = min(ratios), max(ratios)

    def x(ratio: float) -> str:
        return f"{LEFT + (RIGHT - LEFT) * math.log(ratio / low) / math.log(high / low):.1f}"

    def text(left: object, top: int, anchor: str, words: str) -> str:
        return f'<text x="{left}" y="{top}" text-anchor="{anchor}">{escape(words)}</text>'

    bottom = TOP + ROW * len(bench["labels"])
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 16}">',
        f"<style>{STYLE}</style>",
        text(LEFT, 16, "start", f"Speed as a multiple of cuBLAS's, on an {bench['gpu']['name']}"),
        text(LEFT, 34, "start", "A dot is a problem; a bar is the geometric mean."),
        text(WIDTH - 10, TOP - 22, "end", "mean"),
    ]
    for tick in TICKS:
        kind = "level" if tick == 1 else "tick"
        parts.append(f'<line class="{kind}" x1="{x(tick)}" x2="{x(tick)}" y1="{TOP - 14}" y2="{bottom - 10}"/>')
        parts.append(text(x(tick), bottom + 8, "middle", f"{tick:g}"))
    for row, mean in enumerate(bench["labels"]):
        y = TOP + ROW * row
        parts.append(text(LEFT - 14, y + 4, "end", mean["label"]))
        for case in bench["results"]:
            if case["label"] == mean["label"]:
                kind = "loss" if case["ratio"] < 1 else "win"
                parts.append(f'<circle class="{kind}" cx="{x(case["ratio"])}" cy="{y}" r="4.5"/>')
        parts.append(f'<rect x="{x(mean["geometric_mean"])}" y="{y - 9}" width="2" height="18"/>')
        parts.append(text(WIDTH - 10, y + 4, "end", f"{mean['geometric_mean']:.2f}"))
    return "\n".join([*parts, "</svg>", ""])


def with_section(page: str, name: str, content: str) -> str:
    before, _, after = re.split(f"<!-- /?{name} -->", page)
    return f"{before}<!-- {name} -->\n{content}\n<!-- /{name} -->{after}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the output for the whole suite")
    parser.add_argument("separate", type=Path, help="the output for some of its rows, with --separate-calls")
    arguments = parser.parse_args()
    bench, separate = (json.loads(path.read_text()) for path in (arguments.bench, arguments.separate))
    if bench["separate_calls"] or not separate["separate_calls"]:
        parser.error("only the second file must be measured with --separate-calls")
    if bench.get("quick"):
        parser.error("the first file must be measured without --quick")
    if bench["gpu"] != separate["gpu"]:
        parser.error("the two files are from different GPUs")
    for report in (bench, separate):
        if any(case.get("match", "exact") != "exact" for case in report["results"]):
            parser.error("every case must be tuned first")
        if report["failures"] or any(case["ratio"] is None for case in report["results"]):
            parser.error("every case must be measured beside cuBLAS")

    path = DOCS / "performance.md"
    page = with_section(path.read_text(), "means", means_table(bench, separate))
    path.write_text(with_section(page, "cases", cases_table(bench, separate)))
    (DOCS / "speed.svg").write_text(chart(bench))


if __name__ == "__main__":
    main()
