import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from rankkern.support.parallel import in_order, serial_blas


def test_workers_run_at_once_and_results_keep_their_order():
    both = threading.Barrier(2, timeout=60)

    def work(task):
        both.wait()
        return task * task

    assert list(in_order(work, range(6), workers=2)) == [0, 1, 4, 9, 16, 25]


def test_workers_wait_for_a_slow_consumer():
    started = []
    for used, _ in enumerate(in_order(started.append, range(200), workers=3, ahead=4)):
        assert len(started) <= used + 4
    assert len(started) == 200


def test_the_first_failure_in_task_order_is_the_one_raised():
    def work(task):
        if task >= 3:
            raise ValueError(f"task {task}")

    with pytest.raises(ValueError, match="task 3"):
        list(in_order(work, range(50), workers=4))


def test_blas_threads_are_restored_after_a_failure():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def fail():
        with serial_blas(), serial_blas():
            raise KeyError(1 in threads())

    with threadpool_limits(2):
        before = threads()
        with pytest.raises(KeyError, match="True"):
            fail()
        assert threads() == before
