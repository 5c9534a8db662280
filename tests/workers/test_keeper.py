import threading

import pytest

from app.runs import blobs
from app.runs.storage import StorageUnavailable
from workers import keeper
from workers.keeper import Keeper


def test_all_is_stored_when_the_block_ends(db):
    contents = [b"kept %d" % (number % 30) for number in range(40)]
    with Keeper() as own:
        digests = list(map(own.keep, contents))
    assert list(map(blobs.read, digests)) == contents


def test_a_write_that_fails_after_the_last_call_fails_the_block(db, monkeypatch):
    may_fail = threading.Event()

    def fail(*_):
        may_fail.wait()
        raise StorageUnavailable("The bucket is away.")

    def keep_one():
        with Keeper() as own:
            own.keep(b"lost")
            may_fail.set()

    monkeypatch.setattr(blobs, "write", fail)
    with pytest.raises(StorageUnavailable):
        keep_one()


def test_what_is_too_large_to_wait_in_memory_is_stored_before_the_run_goes_on(db, monkeypatch):
    monkeypatch.setattr(keeper, "MOST_WAITING_BYTES", 4)
    with Keeper() as own:
        assert blobs.read(own.keep(b"more than four")) == b"more than four"
