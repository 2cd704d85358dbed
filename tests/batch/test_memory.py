import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from deeplab_matting.batch.memory import MemoryBudget, bytes_needed, is_out_of_memory


def test_photos_share_the_budget_and_an_oversized_one_runs_alone():
    limit = 3 * bytes_needed(100**2)
    budget, inside, seen = MemoryBudget(limit), [], []

    def work(side):
        with budget.admit(lambda: types.SimpleNamespace(shape=(side, side))):
            inside.append(side)
            time.sleep(0.002)
            seen.append(list(inside))
            inside.remove(side)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, np.random.default_rng(0).choice([50, 100, 150, 900], 80).tolist()))
    assert [900] in seen
    assert all(s == [900] or sum(bytes_needed(side**2) for side in s) <= limit for s in seen)


def test_photos_that_fit_run_together():
    budget, meeting = MemoryBudget(3 * bytes_needed(100)), threading.Barrier(3)

    def work(_):
        with budget.admit(lambda: types.SimpleNamespace(shape=(10, 10))):
            return meeting.wait(60)

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(work, range(3))) == [0, 1, 2]


def test_opencv_running_out_of_memory_is_recognised():
    with pytest.raises((cv2.error, MemoryError)) as failure:
        cv2.resize(np.zeros((2, 2, 3), np.float32), (10**7, 10**7))
    assert is_out_of_memory(failure.value) and not is_out_of_memory(ValueError("other"))
