import threading

from senone import SenoneError
from senone.base.parallel import each


def test_results_and_faults_come_in_order_from_threads_that_run_together(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    together, started = threading.Barrier(3, timeout=30), []

    def job(number):
        started.append(number)
        if number < 3:
            together.wait()
        if number == 4:
            raise SenoneError("four")
        return -number

    results = each(job, range(100))
    assert next(results) == (0, 0)
    assert len(started) < 10
    assert [str(result) for _, result in results][:5] == ["-1", "-2", "-3", "four", "-5"]
