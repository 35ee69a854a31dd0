import threading
import time

import psutil
import pytest

distributed = pytest.importorskip("distributed")
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}


def once_under_way(room, action):
    def wait_and_act():
        deadline = time.monotonic() + 120
        while not (room.root / "autograded").exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        action()

    thread = threading.Thread(target=wait_and_act)
    thread.start()
    return thread


def test_a_cluster_gives_the_same_marks_and_loses_none_with_a_worker(room):
    for number in range(8):
        work = room.solved().set("total", f"import time; time.sleep(0.3); total = {number}")
        room.hand_in(f"s{number}", work.add(f"open({str(room.root / 'planted')!r}, 'w')"))
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, **LOOPBACK) as cluster:
        killer = once_under_way(room, psutil.Process(cluster.workers[0].pid).kill)
        room.run("grade", "--scheduler", cluster.scheduler_address)
        killer.join()
    assert [result.score for result in room.results().values()] == [3, 3, 3, 3, 3, 3, 5, 3]
    assert (room.root / "planted").exists() != room.course.sandbox.confine


def test_work_that_the_scheduler_gives_up_on_is_held(room):
    room.kill_the_worker_of("ann")
    room.hand_in("ann", room.solved())
    with distributed.LocalCluster(n_workers=1, scheduler_kwargs={"allowed_failures": 0}, **LOOPBACK) as cluster:
        assert "ann is held: the process that graded it" in room.run("grade", "--scheduler", cluster.scheduler_address)


def test_a_lost_scheduler_is_a_clear_error_and_a_rerun_finishes(room):
    for number in range(6):
        room.hand_in(f"s{number}", room.solved().add("import time; time.sleep(0.5)"))
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as cluster:
        closer = once_under_way(room, cluster.close)
        assert "stopped answering" in room.run("grade", "--scheduler", cluster.scheduler_address, fails=True)
        closer.join()
    assert {result.score for result in room.grade().values()} == {5}
