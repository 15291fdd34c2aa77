"""The HTML of a report. Users' text in it stays text."""

from collections.abc import Iterable, Sequence
from html import escape

from fewlabels.wording import shown

MARK = '<meta name="generator" content="fewlabels report">'
HEAD = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
{MARK}
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #1c2430 }}
body {{ max-width: 46rem; margin: 2rem auto; padding: 0 1rem }}
h1, td, p {{ overflow-wrap: anywhere }}
h2 {{ margin-top: 2.2rem; border-bottom: 1px solid #d5dae1; break-after: avoid }}
table {{ border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums }}
th, td {{ text-align: left; padding: .2rem 1.4rem .2rem 0; vertical-align: top }}
th, figcaption, footer {{ color: #556070; font-size: .9rem }}
figure {{ margin: 1.2rem 0; break-inside: avoid }}
img {{ max-width: 100% }}
meter {{ width: 9rem }}
h3 {{ margin-top: 1.8rem; break-after: avoid }}
.range {{ display: block; width: 12rem; height: 1rem; margin-top: .3rem; overflow: visible }}
.range line {{ stroke: #2b66c3; stroke-width: 3 }}
.range .scale {{ stroke: #d5dae1; stroke-width: 1 }}
footer {{ margin-top: 3rem }}
.verdict {{ padding: .8rem 1rem; border-left: 4px solid #b26a00; background: #fff6e6 }}
.verdict.met {{ border-color: #1a7f4b; background: #eaf7f0 }}
</style>
"""


class Html(str):
    """Markup made here. Any other text is escaped."""


def tag(name: str, content: object, style: str = "") -> Html:
    inner = content if isinstance(content, Html) else escape(shown(content))
    return Html(f'<{name} class="{style}">{inner}</{name}>' if style else f"<{name}>{inner}</{name}>")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    lines = [[tag("th", cell) for cell in header], *([tag("td", cell) for cell in row] for row in rows)]
    return tag("table", Html("\n".join(f"<tr>{''.join(cells)}</tr>" for cells in lines if cells)))


def figure(address: str, caption: str) -> Html:
    return tag("figure", Html(f'<img src="{address}" alt="{escape(caption)}">{tag("figcaption", caption)}'))


def bar(value: int, most: int) -> Html:
    return Html(f'<meter value="{value}" max="{max(most, 1)}"></meter>')


def interval_bar(value: float, low: float, high: float, scale: tuple[float, float]) -> Html:
    """A dot on a line from `low` to `high`, where the cell's width stands for the `scale`."""
    start, end = scale
    dot, left, right = (f"{min(max((x - start) / (end - start or 1), 0), 1):.1%}" for x in (value, low, high))
    return Html(
        '<svg class="range" aria-hidden="true"><line class="scale" x2="100%" y1="50%" y2="50%"/>'
        f'<line x1="{left}" x2="{right}" y1="50%" y2="50%"/><circle cx="{dot}" cy="50%" r="4"/></svg>'
    )
