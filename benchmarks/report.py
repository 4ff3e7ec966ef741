"""Tables of outcomes, in Markdown."""

from collections import defaultdict
from statistics import geometric_mean

from .harness import Outcome

#: A case this close to its floor has nothing left to gain.
NEAR_FLOOR = 1.25


def _by_row(outcomes: list[Outcome]) -> dict[str, list[Outcome]]:
    rows = defaultdict(list)
    for outcome in outcomes:
        rows[outcome.row].append(outcome)
    return rows


def _times(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 20 else 1 if ratio >= 1 else 2}f}×"


def summary(outcomes: list[Outcome]) -> str:
    lines = [
        "| Operation | Peers | Mean | Lowest | Target | Near floor |",
        "|---" * 6 + "|",
    ]
    for name, cases in _by_row(outcomes).items():
        worst, target = min(cases, key=lambda case: case.ratio), cases[0].target
        near = sum(case.ours <= NEAR_FLOOR * case.floor for case in cases)
        cells = [
            name,
            ", ".join(sorted({case.peer_name for case in cases})),
            _times(geometric_mean(case.ratio for case in cases)),
            f"{_times(worst.ratio)} ({worst.case})",
            f"{target:g}×" if target else "",
            f"{near} of {len(cases)}",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def losses(outcomes: list[Outcome]) -> str:
    lines = ["| Operation | Cases that we lose |", "|---|---|"]
    for name, cases in _by_row([each for each in outcomes if each.ratio < 1]).items():
        lines.append(f"| {name} | {'; '.join(f'{c.case} {_times(c.ratio)}' for c in cases)} |")
    return "\n".join(lines)
