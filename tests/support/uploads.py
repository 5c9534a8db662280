"""Folders and archives of several files."""

import io
import tarfile
import tempfile
import zipfile
from pathlib import Path

import zstandard


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def folder_of(files, parent):
    folder = Path(tempfile.mkdtemp(dir=parent), "upload")
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files, mode="w:gz", **options):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode, **options) as archive:
        for name, content in files.items() if isinstance(files, dict) else files:
            member = tarfile.TarInfo(name)
            member.size = len(as_bytes(content))
            archive.addfile(member, io.BytesIO(as_bytes(content)))
    return buffer.getvalue()


def tar_zst(files):
    return zstandard.compress(tarred(files, "w"))


def roles(report):
    return {file.path: str(file.role) for file in report.files}
