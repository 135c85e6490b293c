"""`set_num_threads` reaches NumPy's BLAS, and sharing work among threads changes no result."""

import weakref
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import chalkgrad as cg
from chalkgrad.autograd.support.threads import in_parallel


def blas_threads():
    """Those of NumPy's BLAS. Another test may have loaded SciPy's own since chalkgrad looked."""
    found = [x for x in threadpool_info() if x["user_api"] == "blas"]
    return {x["num_threads"] for x in found if "scipy.libs" not in x["filepath"]}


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


@pytest.fixture
def set_threads():
    before = cg.get_num_threads()
    yield cg.set_num_threads
    cg.set_num_threads(before)


@pytest.mark.parametrize("options", [{"padding": 1}, {"stride": 2}, {"dilation": 2}, {"groups": 2}])
def test_a_convolution_does_not_depend_on_the_number_of_threads(torch, set_threads, options):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((16, 16, 27, 24), np.float32)
    w = rng.standard_normal((64, 16 // options.get("groups", 1), 3, 3), np.float32)

    def results(T):
        inputs = [T.tensor(a, requires_grad=True) for a in (x, w)]
        y = T.nn.functional.conv2d(*inputs, **options)
        return [a.detach().numpy() for a in (y, *T.autograd.grad(y, inputs, y.detach().sin()))]

    found = []
    for count in (1, 2, 5):
        set_threads(count)
        found.append(results(cg))
    for one, two, five, expected in zip(*found, results(torch)):
        assert np.array_equal(one, two) and np.array_equal(one, five)
        np.testing.assert_allclose(one, expected, atol=1e-4 * abs(expected).max())


@pytest.mark.parametrize(
    "shapes", [[(700, 200), (200, 99)], [(99, 200), (200, 700)], [(5, 90, 200), (5, 200, 150)]]
)
def test_a_product_in_pieces_is_the_whole_product(set_threads, shapes):
    a, b = map(np.random.default_rng(0).standard_normal, shapes)
    set_threads(3)
    np.testing.assert_allclose((cg.tensor(a) @ cg.tensor(b)).numpy(), a @ b, atol=1e-12)


def test_blas_gets_its_threads_back_even_after_an_error(set_threads):
    set_threads(2)
    seen = []

    def work(piece):
        seen.extend(blas_threads())
        return 1 / piece

    with pytest.raises(ZeroDivisionError):
        in_parallel(work, [1, 0, 2])
    assert set(seen) == {1} and blas_threads() == {2}


def test_a_helper_that_never_began_keeps_no_array_alive(set_threads, monkeypatch):
    set_threads(2)
    queued = []

    class BusyPool:
        def submit(self, *task):
            queued.append(task)
            return Future()

    monkeypatch.setattr("chalkgrad.autograd.support.threads._pool", BusyPool)
    pieces = [np.ones(3), np.ones(3)]
    results = in_parallel(np.negative, pieces)
    arrays = [weakref.ref(x) for x in (*pieces, *results)]
    del pieces, results
    assert queued and all(array() is None for array in arrays)
