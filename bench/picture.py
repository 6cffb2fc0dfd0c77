#!/usr/bin/env python3
"""Draws the trace of `apply --trace` as an SVG: a band for each node, the critical path in orange."""

import json
import sys
from html import escape
from typing import Any

WIDTH, LEFT, TOP, ROW, GAP = 960, 60, 24, 13, 8
LETTER = 5.4


def draw(events: list[dict[str, Any]]) -> str:
    names = {it["pid"]: it["args"]["name"] for it in events if it["ph"] == "M"}
    steps = [it for it in events if it["ph"] == "X"]
    end = max(it["ts"] + it["dur"] for it in steps)
    scale = (WIDTH - LEFT - 10) / end
    shapes, top = [], TOP
    for node in sorted(names, key=names.__getitem__):
        own = [it for it in steps if it["pid"] == node]
        shapes.append(f'<text x="4" y="{top + 10}" font-weight="bold">{escape(names[node])}</text>')
        shapes += [bar(it, LEFT + it["ts"] * scale, top + (it["tid"] - 1) * ROW, it["dur"] * scale) for it in own]
        top += max(it["tid"] for it in own) * ROW + GAP
    for second in range(0, end // 10**6 + 1, 5):
        x = LEFT + second * 10**6 * scale
        shapes.insert(0, f'<path d="M{x:.0f} 16V{top}" stroke="#ddd"/><text x="{x - 6:.0f}" y="12">{second} s</text>')
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {top}" font-family="sans-serif" font-size="10">',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>",
        ]
    )


def bar(step: dict[str, Any], x: float, y: float, width: float) -> str:
    colour = "#f5a04a" if step.get("args", {}).get("critical") else "#a9c8e8"
    shape = f'<rect x="{x:.1f}" y="{y}" width="{max(width - 0.5, 0.5):.1f}" height="{ROW - 1}" fill="{colour}"/>'
    label = step["name"][: int(width / LETTER)]
    return shape + (f'<text x="{x + 2:.1f}" y="{y + 10}">{escape(label)}</text>' if len(label) > 5 else "")


if __name__ == "__main__":
    print(draw(json.load(sys.stdin)["traceEvents"]))
