"""Measures a ResNet50 run: the bytes it stores, its time against a cold script, and peak memory."""

import contextlib
import shutil
import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil

from benchmarks.harness import (
    Site,
    cold_graph_script,
    compare_with_cold_script,
    require_verified,
    run_script,
    serving,
)

ROUNDS = 5
TARGET_TIME, TARGET_STORED, TARGET_BYTES = 0.8, 1.2, 4e9
DATABASE = "graphtriage.sqlite3"
SAMPLE_SECONDS = 0.1


def tree_bytes(pid: int) -> int:
    """Returns the memory of a process and its descendants.

    It adds up proportional set sizes, so that pages shared after a fork count once.
    """
    total, server = 0, psutil.Process(pid)
    for process in (server, *server.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total


def stored_bytes(data: Path) -> int:
    """Returns the size of the blobs and of the database, after a checkpoint of its write-ahead log."""
    with contextlib.closing(sqlite3.connect(data / DATABASE)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return sum(path.stat().st_size for path in [data / DATABASE, *data.glob("blobs/*/*")])


def is_small_when_stored(site: Site, frozen: Path) -> bool:
    before = stored_bytes(site.data)
    require_verified(site.upload_to_verdict(frozen)[1])
    stored, size = stored_bytes(site.data) - before, frozen.stat().st_size
    print(
        f"Stored for a frozen ResNet50: {stored / 1e6:.1f} MB, for an upload of {size / 1e6:.1f} MB; "
        f"ratio {stored / size:.2f} (target: at most {TARGET_STORED})"
    )
    return stored <= TARGET_STORED * size


def fits_in_memory(site: Site, path: Path) -> bool:
    with ThreadPoolExecutor(1) as pool:
        upload, peak = pool.submit(site.upload_to_verdict, path), 0
        while not upload.done():
            peak = max(peak, tree_bytes(site.pid))
            time.sleep(SAMPLE_SECONDS)
    report = upload.result()[1]
    require_verified(report)
    error = max(check["error"] for check in report["targets"][0]["outputs"])
    print(
        f"ResNet50 {path.stem}: {report['verdict']}, largest error {error:.1g}; "
        f"whole server {peak / 1e9:.1f} GB, largest child {report['peak_bytes'] / 1e9:.1f} GB"
    )
    return bool(max(peak, report["peak_bytes"]) <= TARGET_BYTES)


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run_script("make_models.py", "resnet50", folder, home=folder)
        frozen, model = folder / "frozen.pb", folder / "with_variables"
        saved = Path(shutil.make_archive(str(model), "tar", model))
        with serving(folder) as site:
            site.wait_for_the_engines()
            met = [is_small_when_stored(site, frozen)]
            met.append(
                compare_with_cold_script(
                    site, frozen, partial(cold_graph_script, frozen), ROUNDS, TARGET_TIME
                )
            )
            met += [fits_in_memory(site, path) for path in (saved, frozen)]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
