"""Time one histogram tree beside LightGBM's and Snap ML's, from the array to the fitted model.

    python benchmarks/histogram_trees.py [--peers PYTHON] [--rows N] [--bins B]

`--peers` is an interpreter that has lightgbm and snapml. Each time is the median of three after a
warm-up, in a process of its own. The exit status is 0 when every ratio meets the goal.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

GOAL = 3
DEPTH = 10
CACHE = Path(os.environ.get("SCOREBOARD_CACHE", Path.home() / ".cache/sklin-scoreboard"))


def table(rows, columns, task):
    """Normal, skewed and few-valued columns, and a target with interactions and noise."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    y = X[:, :8] @ rng.standard_normal(8) + X[:, 0] * X[:, 1] + rng.standard_normal(rows)
    X[:, 1::4] = np.exp(X[:, 1::4])
    X[:, 2::4] = np.round(4 * X[:, 2::4])
    return X, y if task == "regression" else (y > 0).astype(int)


def fitter(library, task, bins):
    name = "DecisionTreeRegressor" if task == "regression" else "DecisionTreeClassifier"
    if library == "sklin":
        import sklin.tree

        return getattr(sklin.tree, name)(max_depth=DEPTH, max_bins=bins, random_state=0).fit
    if library == "snapml":
        import snapml

        settings = {"use_histograms": True, "hist_nbins": bins, "n_jobs": os.cpu_count()}
        return getattr(snapml, name)(max_depth=DEPTH, **settings).fit
    import lightgbm

    # One unshrunk round under squared error is a CART tree, and for two classes a Gini tree.
    settings = {"objective": "l2", "learning_rate": 1, "min_data_in_leaf": 1, "verbose": -1}
    settings |= {"max_depth": DEPTH, "num_leaves": 2**DEPTH, "max_bin": bins}
    return lambda X, y: lightgbm.train(settings, lightgbm.Dataset(X, y), num_boost_round=1)


def measure(library, task, rows, columns, bins):
    X, y = table(rows, columns, task)
    fit, times = fitter(library, task, bins), []
    for _ in range(4):
        start = time.perf_counter()
        model = fit(X, y)
        times.append(time.perf_counter() - start)
    predicted = model.predict(X) if task == "regression" else model.predict(X) > 0.5
    return statistics.median(times[1:]), float(np.mean((y - predicted) ** 2))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=str(CACHE / "peers/bin/python"))
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=28)
    parser.add_argument("--bins", type=int, default=255)
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        return print(json.dumps(measure(*json.loads(args.worker))))

    def ask(python, library, task):
        request = json.dumps([library, task, args.rows, args.columns, args.bins])
        output = subprocess.check_output([python, __file__, "--worker", request], text=True)
        return json.loads(output.splitlines()[-1])

    ratios = []
    for task in ("regression", "classification"):
        ours, our_loss = ask(sys.executable, "sklin", task)
        for library in ("lightgbm", "snapml"):
            theirs, their_loss = ask(args.peers, library, task)
            ratios.append(theirs / ours)
            print(
                f"{task:15}{library:9}{theirs * 1e3:7.0f} ms / {ours * 1e3:.0f} ms "
                f"{ratios[-1]:5.1f}x  goal {GOAL}x  {'ok' if ratios[-1] >= GOAL else 'SHORT'}  "
                f"training loss {their_loss:.4f} / {our_loss:.4f}"
            )
    sys.exit(min(ratios) < GOAL)


if __name__ == "__main__":
    main()
