"""Tables of outcomes, and a chart: `python -m benchmarks.report CPU.json GPU.json CHART`."""

import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

from .cases import library
from .harness import Outcome

#: A case this close to its floor has nothing left to gain.
NEAR_FLOOR = 1.25


def read(path: Path) -> list[Outcome]:
    return [Outcome(**each) for each in json.loads(path.read_text(encoding="utf-8"))]


def _by_row(outcomes: list[Outcome]) -> dict[str, list[Outcome]]:
    rows = defaultdict(list)
    for outcome in outcomes:
        rows[outcome.row].append(outcome)
    return rows


def _times(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 20 else 1 if ratio >= 1 else 2}f}×"


def summary(outcomes: list[Outcome]) -> str:
    lines = [
        "| Operation | Fastest peers | Mean | Target | Lowest | Near floor |",
        "|---" * 6 + "|",
    ]
    for name, cases in _by_row(outcomes).items():
        worst, target = min(cases, key=lambda case: case.ratio), cases[0].target
        near = sum(case.ours <= NEAR_FLOOR * case.floor for case in cases)
        cells = [
            name,
            ", ".join(sorted({case.peer_name for case in cases})),
            _times(geometric_mean(case.ratio for case in cases)),
            f"{target:g}×" if target else "",
            f"{_times(worst.ratio)} ({worst.case})",
            f"{near} of {len(cases)}",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def losses(outcomes: list[Outcome]) -> str:
    lines = ["| Operation | Cases that we lose |", "|---|---|"]
    for name, cases in _by_row([each for each in outcomes if each.ratio < 1]).items():
        lines.append(f"| {name} | {'; '.join(f'{c.case} {_times(c.ratio)}' for c in cases)} |")
    return "\n".join(lines)


def draw(devices: dict[str, list[Outcome]], path: Path) -> None:
    """A bar for each row's mean, a dot for each case, and a mark at the target."""
    figure = library("matplotlib.figure").Figure((12, 6), layout="constrained")
    for plot, (title, outcomes) in zip(figure.subplots(1, 2), devices.items(), strict=True):
        rows = _by_row(outcomes)
        for y, cases in enumerate(rows.values()):
            ratios = [case.ratio for case in cases]
            plot.barh(y, geometric_mean(ratios) - 1, left=1, color="#a8cdf0", label="mean")
            plot.plot(ratios, [y] * len(ratios), ".", color="#1b4f80", ms=4, label="a case")
            plot.plot(
                cases[0].target or [],
                [y] * bool(cases[0].target),
                "|",
                c="#d1495b",
                ms=14,
                mew=2,
                label="target",
            )
        plot.set(xscale="log", title=title, xlabel="times faster than the fastest peer")
        plot.set_yticks(range(len(rows)), rows)
        plot.xaxis.set_major_formatter("{x:g}×")
        plot.axvline(1, color="black", linewidth=1)
        plot.invert_yaxis()
    handles = dict(zip(*reversed(plot.get_legend_handles_labels()), strict=True))
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    cpu, gpu, chart = map(Path, sys.argv[1:])
    draw({"CPU": read(cpu), "GPU": read(gpu)}, chart)
