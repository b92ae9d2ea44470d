"""The Tucker-Wopt paper's synthetic experiments, and a race with TensorLy's masked Tucker.

    make peers
    .venv/bin/python -m benchmarks.tucker_wopt [EXPERIMENT ...]

Prints the tables of docs/tucker-wopt.md. Times are CPU seconds on one thread.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, product
from typing import NamedTuple

import numpy as np
import tensorly
from tensorly.decomposition import tucker
from threadpoolctl import threadpool_limits

from telemon.tensor import tucker_wopt
from telemon.tensor.hosvd import balanced_hosvd
from telemon.tensor.sampled_tucker import Array, SampledTucker
from telemon.tensor.tucker_descent import Objective
from tests.tensor.tucker_problems import (
    cp_tensor,
    hide_entries,
    hide_fibres,
    relative_error,
    tucker_tensor,
)

RANK = (5, 5, 5)
TARGET = 1e-4
SIZES = (50, 100)
# The paper averages ten runs. Where little is missing, runs cost most and differ least.
MANY_SEEDS = range(10)
FEW_SEEDS = range(2)
# The solver's constants were chosen on seeds under 100.
FRESH_SEEDS = range(100, 130)
RACE_SEEDS = range(3)
TENSORLY_STRIDE = 5
TENSORLY_ITERATIONS = 2000

Table = Iterator[list[str]]


class Run(NamedTuple):
    """How one solve ended."""

    error: float
    iterations: int
    seconds: float


def problems(
    size: int, missing: float, seeds: range, make: Callable, hide: Callable
) -> Iterator[tuple[Array, Array]]:
    """Yield the truth and what is observed of it, once for each seed."""
    for seed in seeds:
        rng = np.random.default_rng(seed)
        truth = make(rng, (size,) * 3)
        yield truth, hide(rng, truth, missing)


def run_ours(truth: Array, observed: Array, **settings: float) -> Run:
    """Solve to the end, and count the time to write out the whole tensor too."""
    began = time.process_time()
    result = tucker_wopt(observed, RANK, **settings)
    estimate = result.tensor
    seconds = time.process_time() - began
    return Run(relative_error(estimate, truth), result.iterations, seconds)


def run_tensorly(truth: Array, observed: Array) -> Run:
    """Stop TensorLy as soon as it is within the target of the truth. Checking that is not timed."""
    filled, mask = np.nan_to_num(observed), np.isfinite(observed).astype(float)
    model, error, iterations, seconds = "svd", np.inf, 0, 0.0
    while error >= TARGET and iterations < TENSORLY_ITERATIONS:
        began = time.process_time()
        model = tucker(filled, RANK, mask=mask, init=model, n_iter_max=TENSORLY_STRIDE, tol=0)
        seconds += time.process_time() - began
        iterations += TENSORLY_STRIDE
        error = relative_error(tensorly.tucker_to_tensor(model), truth)
    return Run(error, iterations, seconds)


def recovery(
    make: Callable,
    hide: Callable,
    rates: list[float],
    sizes: tuple[int, ...] = SIZES,
    many_seeds: range = MANY_SEEDS,
) -> Table:
    """Recovery without noise."""
    yield ["Size", "Missing", "Under 1e-4", "Median error", "Worst error", "Iterations", "Seconds"]
    for size, missing in product(sizes, rates):
        seeds = many_seeds if missing >= 0.9 else FEW_SEEDS
        runs = [run_ours(*problem) for problem in problems(size, missing, seeds, make, hide)]
        errors = np.array([run.error for run in runs])
        median = Run(*np.median(runs, axis=0))
        yield [
            f"{size}³",
            f"{missing:.0%}",
            f"{np.sum(errors < TARGET)} of {len(runs)}",
            f"{median.error:.0e}",
            f"{errors.max():.0e}",
            f"{median.iterations:.0f}",
            f"{median.seconds:.2f}",
        ]


def noise() -> Table:
    """Mean error under standard normal noise, beside the limit that the model's size sets."""
    yield ["Missing", "λ = 0", "λ = 0.003 (1 - missing)", "Limit"]
    size = 50
    freedom = np.prod(RANK) + sum(rank * (size - rank) for rank in RANK)

    def hide_noisy(rng: np.random.Generator, truth: Array, missing: float) -> Array:
        return hide_entries(rng, truth + rng.standard_normal(truth.shape), missing)

    for missing in np.arange(2, 10) / 10:
        errors = [
            (
                run_ours(truth, observed).error,
                run_ours(truth, observed, regularisation=0.003 * (1 - missing)).error,
                np.sqrt(freedom / (1 - missing)) / np.linalg.norm(truth),
            )
            for truth, observed in problems(size, missing, FEW_SEEDS, tucker_tensor, hide_noisy)
        ]
        yield [f"{missing:.0%}", *(f"{error:.4f}" for error in np.mean(errors, axis=0))]


def race() -> Table:
    """Time to the target error with 90% of entries missing."""
    yield ["Size", "Seed", "Seconds", "Error", "TensorLy's seconds", "TensorLy's error", "Ratio"]
    for size in SIZES:
        for seed, problem in enumerate(
            problems(size, 0.9, RACE_SEEDS, tucker_tensor, hide_entries)
        ):
            # Ours cannot see the truth, so it stops on its fit error, with a margin.
            ours, theirs = run_ours(*problem, tolerance=TARGET / 4), run_tensorly(*problem)
            both = [text for run in (ours, theirs) for text in _time_and_error(run)]
            yield [f"{size}³", str(seed), *both, f"{theirs.seconds / ours.seconds:.1f}"]


def _time_and_error(run: Run) -> tuple[str, str]:
    return f"{run.seconds:.2f}", f"{run.error:.1e}"


def scaling() -> Table:
    """Time for one iteration, as the tensor and the number of entries grow."""
    yield ["Size", "Observed entries", "Milliseconds an iteration"]
    rng = np.random.default_rng(0)
    for size, count in [
        (100, 50_000),
        (100, 200_000),
        (100, 800_000),
        (200, 50_000),
        (400, 50_000),
    ]:
        observed = np.full((size,) * 3, np.nan, dtype=np.float32)
        observed.flat[rng.choice(observed.size, count, replace=False)] = rng.standard_normal(count)
        entries = SampledTucker(observed)
        objective = Objective(entries, regularisation=entries.share)
        fit = objective.fit(balanced_hosvd(entries, RANK))
        clock = [time.process_time() for _ in islice(objective.descend(fit), 12)]
        yield [f"{size}³", f"{count:,}", f"{1000 * np.median(np.diff(clock)):.0f}"]


EXPERIMENTS: dict[str, Callable[[], Table]] = {
    "entries": partial(recovery, tucker_tensor, hide_entries, [0.2, 0.4, 0.6, 0.8, 0.9, 0.95]),
    "fibres": partial(recovery, tucker_tensor, hide_fibres, [0.2, 0.4, 0.6, 0.8, 0.9]),
    "hardest": partial(recovery, tucker_tensor, hide_fibres, [0.9], (50,), FRESH_SEEDS),
    "cp": partial(recovery, cp_tensor, hide_entries, [0.2, 0.4, 0.6, 0.8, 0.9]),
    "noise": noise,
    "race": race,
    "scaling": scaling,
}


def main() -> None:
    """Print each chosen experiment as a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("experiment", nargs="*", help=f"of {', '.join(EXPERIMENTS)}; default all")
    chosen = parser.parse_args().experiment or list(EXPERIMENTS)
    if unknown := set(chosen) - set(EXPERIMENTS):
        parser.error(f"no such experiment: {', '.join(sorted(unknown))}")

    with threadpool_limits(1):
        for name in chosen:
            table = EXPERIMENTS[name]()
            header = next(table)
            print(f"\n### {name}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
            for row in table:
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
