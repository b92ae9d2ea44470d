"""Errors on real traces: live, settled, or settled with each part of OTC left out in turn."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import telemon
from benchmarks import simple
from benchmarks.traces import Case, Matrix, load
from telemon.monitor.daily.settling import SOLVER
from telemon.tensor import OtcSettings

# Long enough to leave out a fortnight: the one that the model was developed on.
LONG = [
    f"{trace}/{pattern}"
    for trace in ("abilene", "geant", "taxi")
    for pattern in ("random10", "random30", "outage")
] + ["taxi/fixed30"]
SHORT = [
    "seattle/random10",
    "seattle/fixed30",
    "planetlab/random10",
    "planetlab/fixed10",
    "wsdream/random10",
]
PARTS = {
    "all": SOLVER,
    "no low rank": replace(SOLVER, max_rank=0),
    "nuclear norm": replace(SOLVER, delta=1e6),
    "no W": replace(SOLVER, neighbours=0),
    "no order loss": replace(SOLVER, beta=0),
    "order loss x10": replace(SOLVER, beta=10 * SOLVER.beta),
}


def live(case: Case) -> Matrix:
    """Value, low and high, each from its slot and earlier ones."""
    monitor = telemon.Monitor(case.pairs, case.slot_seconds)
    starts = case.start + case.slot_seconds * np.arange(len(case.seen))
    slots = map(monitor.step, starts, case.seen)
    return np.stack([(slot.value, slot.low, slot.high) for slot in slots], axis=1)


def settled(case: Case, solver: OtcSettings = SOLVER) -> Matrix:
    """Value, low and high, with hindsight."""
    result = telemon.complete(case.seen, case.pairs, case.slot_seconds, case.start, solver=solver)
    return np.stack([result.value, result.low, result.high])


def compare(cases: dict[str, Case], mode: str) -> None:
    """Print telemon beside the simple method that, in hindsight, was best for each case."""
    print(
        "| Case | NMAE | Best simple method | Ratio | Coverage | Width |\n|---|---|---|---|---|---|"
    )
    methods, estimate = (simple.LIVE, live) if mode == "live" else (simple.SETTLED, settled)
    ratios = []
    for name, case in cases.items():
        scored = slice(len(case.seen) // 2, None)
        best, method = min((case.nmae(run(case)[scored], scored), m) for m, run in methods.items())
        value, low, high = estimate(case)[:, scored]
        error, hidden, truth = case.nmae(value, scored), case.hidden(scored), case.truth[scored]
        covered = np.mean(((low <= truth) & (truth <= high))[hidden])
        width = np.nansum((high - low)[hidden]) / truth[hidden].sum()
        ratios.append(error / best)
        print(
            f"| {name} | {error:.3f} | {best:.3f}, {method} | {error / best:.2f} "
            f"| {covered:.1%} | {width:.2f} |",
            flush=True,
        )
    print(f"\nRatio: geometric mean {np.exp(np.log(ratios).mean()):.2f}, worst {max(ratios):.2f}")


def ablate(cases: dict[str, Case]) -> None:
    """Print how NMAE and top-20 precision change with each part of OTC."""
    print("| Solver | NMAE, relative: geometric mean | Worst case | Precision@20, mean |")
    print("|---|---|---|---|")
    whole, baseline = slice(None), None
    for name, solver in PARTS.items():
        values = ((case, settled(case, solver)[0]) for case in cases.values())
        errors, precision = np.array(
            [(c.nmae(v, whole), c.precision(v, whole)) for c, v in values]
        ).T
        baseline = errors if baseline is None else baseline
        relative = errors / baseline
        mean = np.exp(np.log(relative).mean())
        print(
            f"| {name} | {mean:.3f} | {relative.max():.3f} | {precision.mean():.4f} |", flush=True
        )


def main() -> None:
    """Run the table that the arguments name."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds abilene.npz, geant.npz and so on")
    parser.add_argument("table", choices=["live", "settled", "parts"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    names = LONG if arguments.table == "parts" else LONG + SHORT
    cases = {
        name: load(arguments.folder, name, skip_days=14 * (name in LONG), seed=arguments.seed)
        for name in names
    }
    if arguments.table == "parts":
        ablate(cases)
    else:
        compare(cases, arguments.table)


if __name__ == "__main__":
    main()
