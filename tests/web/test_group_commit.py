"""Answers that wait for the disk share a transaction, and none is acknowledged before it is stored."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from fewlabels import InputError, Project
from fewlabels.web.group_commit import GroupCommit


@pytest.fixture
def run_as_a_group(project, until):
    """Runs the jobs while an earlier one holds the store, and returns their futures."""

    def run(*jobs):
        commits, has_begun, may_end = GroupCommit(project), threading.Event(), threading.Event()
        with project, ThreadPoolExecutor(len(jobs) + 1) as threads:
            threads.submit(commits.run, lambda: (has_begun.set(), may_end.wait()))
            has_begun.wait()
            futures = []
            for job in jobs:
                futures.append(threads.submit(commits.run, job))
                until(lambda: len(commits._waiting) == len(futures))
            may_end.set()
        return futures

    return run


def test_a_bad_request_does_not_fail_the_rest_of_its_group(project, run_as_a_group):
    first, bad, last = run_as_a_group(
        *(partial(project.tell, {id_: label}) for id_, label in enumerate(["bug", "bgu", "other"]))
    )
    assert (first.result(), type(bad.exception()), last.result()) == (1, InputError, 1)
    assert Project.open(project.path).labels().to_dict() == {0: "bug", 2: "other"}


def test_no_answer_is_acknowledged_if_its_group_cannot_be_stored(project, run_as_a_group):
    def meet_a_full_disk():
        raise OSError("no space left")

    futures = run_as_a_group(partial(project.tell, {0: "bug"}), meet_a_full_disk)
    assert [type(each.exception()) for each in futures] == [OSError, OSError]
    assert project.labels().empty
