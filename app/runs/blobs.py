"""Uploads and snapshots: compressed with zstd, and named by the SHA-256 of their plain bytes."""

import hashlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import zstandard
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage

from compiler_core.limits import MIB


def put(source: IO[bytes]) -> str:
    source.seek(0)
    hashed = hashlib.sha256()
    while chunk := source.read(MIB):
        hashed.update(chunk)
    digest = hashed.hexdigest()
    if not default_storage.exists(_name(digest)):
        source.seek(0)
        with tempfile.SpooledTemporaryFile(
            8 * MIB, dir=str(settings.FILE_UPLOAD_TEMP_DIR)
        ) as packed:
            zstandard.ZstdCompressor(write_checksum=True).copy_stream(source, packed)
            default_storage.save(_name(digest), File(packed))
    return digest


def chunks(digest: str) -> Iterator[bytes]:
    with default_storage.open(_name(digest)) as packed:
        yield from zstandard.ZstdDecompressor().read_to_iter(packed, write_size=MIB)


def read(digest: str) -> bytes:
    return b"".join(chunks(digest))


def copy_to(digest: str, path: Path) -> Path:
    with path.open("wb") as file:
        file.writelines(chunks(digest))
    return path


def _name(digest: str) -> str:
    return f"{digest[:2]}/{digest}.zst"
