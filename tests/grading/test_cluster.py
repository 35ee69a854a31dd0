import threading
import time

import pytest

distributed = pytest.importorskip("distributed")
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}


def test_a_cluster_gives_the_same_marks_and_loses_none_with_a_worker(room):
    import psutil

    for number in range(8):
        work = room.solved().set("total", f"import time; time.sleep(0.3); total = {number}")
        room.hand_in(f"s{number}", work.add(f"open({str(room.root / 'planted')!r}, 'w')"))
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, **LOOPBACK) as cluster:
        victim = psutil.Process(cluster.workers[0].pid)

        def kill_once_under_way():
            deadline = time.monotonic() + 120
            while not (room.root / "autograded").exists() and time.monotonic() < deadline:
                time.sleep(0.02)
            victim.kill()

        killer = threading.Thread(target=kill_once_under_way)
        killer.start()
        room.run("grade", "--scheduler", cluster.scheduler_address)
        killer.join()
    assert [result.score for result in room.results().values()] == [3, 3, 3, 3, 3, 3, 5, 3]
    assert (room.root / "planted").exists() != room.course.sandbox.confine


def test_work_that_the_scheduler_gives_up_on_is_held(room):
    room.kill_the_worker_of("ann")
    room.hand_in("ann", room.solved())
    with distributed.LocalCluster(n_workers=1, scheduler_kwargs={"allowed_failures": 0}, **LOOPBACK) as cluster:
        assert "ann is held: the process that graded it" in room.run("grade", "--scheduler", cluster.scheduler_address)
