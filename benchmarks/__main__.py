"""Run napari-cc beside its peers, check that the results agree, and print the ratios."""

import argparse
import dataclasses
import importlib
import json
import platform
import re
import sys
from pathlib import Path

import napari_cc as cc

from . import (
    analysis,
    crop,
    integral,
    labelling_cpu,
    labelling_gpu,
    morphology_cpu,
    morphology_gpu,
    report,
    sweep,
)
from .harness import Outcome, Row, run_case
from .inputs import Images
from .interfaces import ARRAY_KINDS

_TOPICS = [labelling_cpu, labelling_gpu, morphology_cpu, morphology_gpu, integral, crop, analysis]
ROWS: list[Row] = [row for topic in _TOPICS for row in topic.ROWS]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="?", default="", help="a regular expression for row names")
    parser.add_argument("--cases", default="", help="a regular expression for case names")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, help="our thread cap; peers keep every core")
    parser.add_argument("--seconds", type=float, default=0.3, help="timing per contender and case")
    parser.add_argument("--sweep", action="store_true", help="awkward inputs, sorted by ratio")
    parser.add_argument("--through", choices=[*ARRAY_KINDS, "viewer"], default="plain")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", type=Path, help="also write every outcome to this file")
    options = parser.parse_args()
    if options.threads:
        cc.set_threads(options.threads)

    images = Images(options.device, options.seed)
    print(f"{platform.machine()}, {cc.get_threads()} threads{_gpu_name(images)}")
    everything: list[Outcome] = []
    rows, convert = sweep.ROWS if options.sweep else ROWS, ARRAY_KINDS.get(options.through)
    if convert is None:  # only now, since a GPU machine may have no napari
        rows, convert = importlib.import_module(".panels", __package__).ROWS, ARRAY_KINDS["plain"]
    for row in rows:
        if row.device == options.device and re.search(options.rows, row.name):
            print(f"\n{row.name:<40}  ours ms  peer ms  ratio floor ms memory  fastest peer")
            for name, make in row.cases(images):
                if re.search(options.cases, name):
                    everything.append(run_case(row, name, convert(make()), options.seconds))
                    _print_case(everything[-1])

    print(f"\n{report.summary(everything)}\n\n{report.losses(everything)}")
    print("\nThe lowest ratios:")
    for outcome in sorted(everything, key=lambda each: each.ratio)[: None if options.sweep else 10]:
        _print_case(dataclasses.replace(outcome, case=f"{outcome.row}: {outcome.case}"))
    if options.json:
        options.json.write_text(json.dumps(list(map(dataclasses.asdict, everything)), indent=1))
    return int(any(outcome.disagreeing for outcome in everything))


def _gpu_name(images: Images) -> str:
    if not images.on_gpu:
        return ""
    return ", " + images.xp.cuda.runtime.getDeviceProperties(0)["name"].decode()


def _print_case(outcome: Outcome) -> None:
    differs = f"  DIFFERS FROM {', '.join(outcome.disagreeing)}" if outcome.disagreeing else ""
    print(
        f"  {outcome.case:<38} {outcome.ours:8.3f} {outcome.peer:8.3f} {outcome.ratio:6.1f} "
        f"{outcome.floor:8.3f} {outcome.memory:6.0%}  {outcome.peer_name}{differs}",
        flush=True,
    )


if __name__ == "__main__":
    sys.exit(main())
