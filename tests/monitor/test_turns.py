import os
import threading
from contextlib import closing, contextmanager
from functools import partial

from monitor.live.turns import Pool, Turn


@contextmanager
def busy(turn):
    """The turn's thread is held until the block ends, and then whatever waited is run."""
    started, release, finished = threading.Event(), threading.Event(), threading.Event()
    turn.offer(lambda: (started.set(), release.wait(10)))
    assert started.wait(10)
    yield finished.set
    release.set()
    assert finished.wait(10)


def test_a_slow_analysis_skips_to_the_newest_frame():
    done = []
    with closing(Pool(4, "test")) as pool, busy(turn := Turn(pool)) as finish:
        replaced = [turn.offer(lambda n=n: (done.append(n), finish())) for n in range(3)]
    assert (replaced, done) == ([False, True, True], [2])


def test_a_fire_overtakes_the_lamps_that_were_queued_before_it_even_on_their_own_camera():
    done = []
    with closing(Pool(1, "test")) as pool, busy(Turn(pool)) as finish:
        Turn(pool).offer(finish, -1)
        turns = [Turn(pool) for _ in range(3)]
        for number, turn in enumerate(turns):
            turn.offer(partial(done.append, f"lamp {number}"), 0.5)
        turns[2].offer(partial(done.append, "fire"), 3)
    assert done == ["fire", "lamp 0", "lamp 1"]


def test_a_lamp_does_not_take_the_place_of_its_cameras_waiting_fire():
    done = []
    with closing(Pool(1, "test")) as pool, busy(Turn(pool)) as finish:
        Turn(pool).offer(finish, -1)
        (turn := Turn(pool)).offer(partial(done.append, "fire"), 3)
        turn.offer(partial(done.append, "lamp"), 0.5)
    assert done == ["fire"]


def test_a_faint_candidate_that_has_waited_goes_before_a_somewhat_stronger_newcomer():
    done = []
    with closing(Pool(1, "test")) as pool, busy(Turn(pool)) as finish:
        Turn(pool).offer(finish, -1)
        Turn(pool).offer(partial(done.append, "stronger"), 1.5)
        (turn := Turn(pool)).offer(partial(done.append, "faint"), 1)
        turn.waiting_since_s -= 4
    assert done == ["faint", "stronger"]


def test_newer_jobs_do_not_hide_how_long_a_camera_has_waited():
    with closing(Pool(1, "test")) as pool, busy(Turn(pool)) as finish:
        (turn := Turn(pool)).offer(list)
        since_s = turn.waiting_since_s
        turn.offer(finish)
        assert turn.waiting_since_s == since_s is not None
    assert turn.waiting_since_s is None


def test_a_thread_that_another_of_its_pool_starts_is_no_nicer():
    found, done = [], threading.Event()
    with closing(Pool(2, "test", niceness=2)) as pool:
        Turn(pool).offer(lambda: (Turn(pool).offer(lambda: (found.append(os.nice(0)), done.set())), done.wait(10)))
        assert done.wait(10)
    assert found == [min(os.nice(0) + 2, 19)]
