import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection


def at_once(count, work):
    """The results of work(0), work(1) and so on, each on a connection of its own."""
    barrier = threading.Barrier(count)

    def run(number):
        barrier.wait()
        try:
            return work(number)
        finally:
            connection.close()

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))
