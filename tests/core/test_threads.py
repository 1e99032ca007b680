import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from sklin import _threads
from sklin.linear_model import Lasso


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def pooled_fit(seed=0):
    X = np.random.default_rng(seed).normal(size=(30_000, 40))
    return Lasso(0.01).fit(X, X[:, 0]).coef_


def test_budget_follows_threadpool_limits():
    for limit in (1, 3):
        with threadpool_limits(limit):
            assert _threads.budget() == limit
            with _threads.serial_blas:
                assert set(blas_threads()) == {1}
                assert _threads.budget() == limit
            assert set(blas_threads()) == {limit}


def test_any_thread_can_hold_blas_and_any_other_release_it():
    with threadpool_limits(2), ThreadPoolExecutor(1) as other:
        other.submit(_threads.serial_blas.__enter__).result()
        held = blas_threads()
        _threads.serial_blas.__exit__()
        assert (set(held), set(blas_threads())) == ({1}, {2})


def test_budget_follows_joblib_workers():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)(joblib.delayed(_threads.budget)() for _ in "ab") == [1, 1]


def test_tasks_run_side_by_side_and_do_not_nest():
    meeting = threading.Barrier(2, timeout=30)

    def task(item):
        meeting.wait()
        return item, _threads.budget()

    with threadpool_limits(2):
        assert _threads.parallel_map(task, "abcd") == [(item, 1) for item in "abcd"]


def test_a_failure_stops_the_other_tasks():
    meeting = threading.Barrier(2, timeout=30)

    def task(item):
        meeting.wait()
        if item:
            raise KeyError(item)
        while True:
            _threads.checkpoint()

    with threadpool_limits(2), pytest.raises(KeyError):
        _threads.parallel_map(task, [0, 1])


def test_fits_from_several_threads_agree_and_restore_blas():
    before = blas_threads()
    with ThreadPoolExecutor(4) as users:
        together = list(users.map(pooled_fit, range(8)))
    assert blas_threads() == before
    assert_allclose(together, [pooled_fit(seed) for seed in range(8)], atol=1e-12)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_fit():
    with threadpool_limits(2):
        expected = pooled_fit()
        with multiprocessing.get_context("fork").Pool(1) as child:
            assert_allclose(child.apply_async(pooled_fit).get(60), expected)


ENDLESS_FIT = """
import threading, numpy as np
from sklin.linear_model import Lasso
rng = np.random.default_rng(0)
X = rng.normal(size=(3000, 1)) + 1e-3 * rng.normal(size=(3000, 6000))
model = Lasso(1e-9, tol=0, max_iter=10**9)
threading.Timer(1, print, ["fitting"], {"flush": True}).start()
try:
    model.fit(X, rng.normal(size=(3000, 2)))
except KeyboardInterrupt:
    print("stopped", hasattr(model, "n_features_in_"))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_fit_releases_the_gil_and_stops_on_ctrl_c():
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS_FIT],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline() == "fitting\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=20)[0] == "stopped False\n"
        finally:
            process.kill()
