"""`set_num_threads` reaches NumPy's BLAS."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import chalkgrad as cg


def blas_threads():
    return {
        library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
    }


@pytest.mark.skipif(not blas_threads(), reason="this NumPy's BLAS has no setting for its threads")
@pytest.mark.parametrize("count", [1, 2])
def test_the_count_is_set_and_read(count):
    with threadpool_limits():  # which restores the count afterwards
        cg.set_num_threads(count)
        assert cg.get_num_threads() == count
        assert count in blas_threads()


@pytest.mark.parametrize("count", [0, -1, 1.5, None])
def test_a_count_that_makes_no_sense(count):
    with pytest.raises(cg.InputError, match="1 or more"):
        cg.set_num_threads(count)


@pytest.mark.skipif(not blas_threads(), reason="this NumPy's BLAS has no setting for its threads")
def test_a_second_thread_can_set_the_count():
    with threadpool_limits(), ThreadPoolExecutor(1) as second:
        cg.set_num_threads(2)
        second.submit(cg.set_num_threads, 1).result()
        assert second.submit(cg.get_num_threads).result() == 1
        cg.set_num_threads(2)
        assert cg.get_num_threads() == 2
