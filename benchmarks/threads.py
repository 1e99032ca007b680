"""Time some of the scoreboard's synthetic workloads at each thread count, up to all cores."""

import functools
import os
import timeit
import warnings

from tables import TABLES
from threadpoolctl import threadpool_limits
from workloads import WORKLOADS

import sklin

ROWS = [
    "lasso-tall",
    "lasso-wide",
    "lasso-text",
    "lasso-cv-wide",
    "ols-tall",
    "logistic-binary-tall",
    "logistic-binary-text",
    "robust-huber-tall",
    "tree-gini-tall",
    "tree-gini-text",
]


def main():
    warnings.simplefilter("ignore")
    sklin.show_versions()
    counts = [2**k for k in range(os.cpu_count().bit_length())]
    load = functools.cache(lambda name: TABLES[name]())
    print(f"{'ms at this many threads':26}" + "".join(f"{count:9}" for count in counts))
    for job in (job for job in WORKLOADS if job.name in ROWS):
        X, targets = load(job.table)
        run = functools.partial(job.call, "sklin", X, targets[job.target])
        times = []
        for count in counts:
            with threadpool_limits(count):
                times.append(min(timeit.repeat(run, number=1, repeat=3)))
        print(f"{job.name:26}" + "".join(f"{1e3 * seconds:9.1f}" for seconds in times), flush=True)


if __name__ == "__main__":
    main()
