"""Dask workers that are stale, broken or gone. Each cluster is started here, on this machine."""

import os
import sys
import time

import pytest

from chalkgrad.autograd import ChalkgradError
from chalkgrad.grading import grade
from chalkgrad.grading.marking import cluster as clusters
from chalkgrad.grading.marking import executors

distributed = pytest.importorskip("distributed")


def start(workers):
    options = {"processes": False, "threads_per_worker": 1, "dashboard_address": None}
    return distributed.LocalCluster(
        n_workers=workers, host="127.0.0.1", protocol="tcp://", silence_logs=50, **options
    )


def only_on_worker_2(number):
    assert distributed.get_worker().name == 2
    return number


def test_the_others_take_over_from_broken_workers():
    with start(3) as cluster, clusters.dask_executor(cluster.scheduler_address) as executor:
        assert list(executor.map(only_on_worker_2, range(10))) == list(range(10))
        with pytest.raises(ZeroDivisionError):
            executor.submit(divmod, 1, 0).result()


def test_a_cluster_with_no_workers(monkeypatch):
    monkeypatch.setattr(clusters, "PATIENCE", 2)
    with start(0) as cluster, pytest.raises(ChalkgradError, match="no workers"):
        clusters.dask_executor(cluster.scheduler_address).__enter__()


def test_a_cluster_that_closes_half_way(monkeypatch):
    monkeypatch.setattr(clusters, "PATIENCE", 2)
    with start(1) as cluster, clusters.dask_executor(cluster.scheduler_address) as executor:
        futures = [executor.submit(time.sleep, 0.2) for _ in range(50)]
        cluster.close()
        assert "cluster has closed" in str(futures[-1].exception(timeout=60))


def test_a_mended_module_is_used_by_a_process_that_has_run_the_old_one(course):
    course.assign("Exercise('relu', lambda x: x.relu() * course_kit.K, [(4, 5)])")
    course.write("assignment.py", "import course_kit\n" + course.assignment.read_text())
    course.write("class/ada.py", course.right)
    for factor, total in ((2, 0), (1, 1)):
        os.utime(course.write("course_kit.py", f"K = {factor}"), (0, 0))
        folders = course.folder / "class", course.folder / "out"
        assert grade(course.assignment, *folders, unconfined=True).results[0].total == total
    del sys.modules["course_kit"]


def test_a_worker_with_another_copy_of_a_module_refuses(course):
    course.write("course_kit.py", "K = 1")
    course.write("assignment.py", "import course_kit\n" + course.assignment.read_text())
    file = executors.AssignmentFile.read(course.assignment)
    task = executors.Task(file, 0, executors.Sandbox("none"), "", executors.versions_of(file.run()))
    course.write("course_kit.py", "K = 2")
    with pytest.raises(ChalkgradError, match="another version of course_kit"):
        executors.mark_submission(task, None)
