"""Finds a folder's data files and unpacks them."""

import glob
import gzip
import io
import json
import re
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import IS_WINDOWS
from fraud_assets.core.versions import file_sha256
from fraud_assets.ingest.limits import MAX_LINE_BYTES, MAX_WORKBOOK_BYTES, refuse_expansion, refuse_size
from fraud_assets.ingest.machine import for_each
from fraud_assets.ingest.parts import read_note

_NOT_DATA_SUFFIX = re.compile(
    r"(\.(md|pdf|docx?|pptx?|rtf|eml|msg|png|jpe?g|gif|svg"  # documents
    r"|toml|ini|ya?ml|log|sql|py|ipynb|sh|bat|ps1|lnk|url"  # settings, scripts and shortcuts
    r"|crc|md5|sha1|sha256|sha512|sig|done|ok|lock|manifest"  # what a transfer leaves
    r"|part|partial|crdownload|download|filepart|tmp|swp"  # unfinished files
    r"|bak|old|orig)|~|zone\.identifier)$",  # backups
    re.IGNORECASE,
)
_NOT_DATA_NAME = re.compile(
    r"\.|~\$|readme|_(success|temporary|(common_)?metadata|spark_metadata)$|_(started|committed)_"
    r"|(__macosx|\$recycle\.bin|@eadir|thumbs\.db|icon\r|(licen[sc]e|(md5|sha\d+|check)sums?)(\.txt)?|manifest)$"
    r"|(manifest|schema|metadata|datapackage)\.json$",
    re.IGNORECASE,
)
_SETTLE_SECONDS = 1.0
PARQUET_MAGIC, ZIP_MAGIC, _GZIP_MAGIC = b"PAR1", b"PK\x03\x04", b"\x1f\x8b"

_hashes: dict[Path, tuple[list[int], str]] = {}  # each with the size and times that the file had


def data_files(folder: Path) -> list[Path]:
    names = glob.glob("**", root_dir=folder, recursive=True)  # noqa: PTH207 (Path.rglob skips linked folders)
    paths = (folder / name for name in names if (folder / name).is_file() and _is_data(PurePath(name)))
    # Spark writes a file without even a header for a part without rows.
    filled = (path for path in paths if not re.match(r"part-[0-9]{5}", path.name) or path.stat().st_size)
    return sorted(filled, key=lambda path: path.parts)  # Windows would ignore letter case


def _is_data(path: PurePath) -> bool:
    return not _NOT_DATA_SUFFIX.search(path.name) and not any(_NOT_DATA_NAME.match(part) for part in path.parts)


def settled_hash(path: Path) -> str:
    """The file's SHA-256, once nobody is writing to it."""
    before = _stamp(path)
    refuse_size(path.name, before[0])
    if (known := _hashes.get(path)) and known[0] == before:
        return known[1]
    time.sleep(min(max(before[1] / 1e9 + _SETTLE_SECONDS - time.time(), 0), _SETTLE_SECONDS))
    sha256 = file_sha256(path)
    if _stamp(path) != before:
        raise UserError(f"{path.name} is still being written. Run again when the copy has finished.")
    _hashes[path] = before, sha256
    return sha256


def settled_hashes(paths: Sequence[Path], note: Path | None) -> list[str]:
    """`note` keeps them for other processes. Not on Windows, where a file can change and keep all its times."""
    if note is None or IS_WINDOWS:
        return _side_by_side(paths)
    noted = read_note(note) or {}
    for path in paths:
        if str(path) in noted:
            _hashes.setdefault(path, tuple(noted[str(path)]))
    hashes = _side_by_side(paths)
    if (known := {str(path): list(_hashes[path]) for path in paths}) != noted:
        note.write_text(json.dumps(known), "utf-8")  # one that is cut short is no JSON, and is made again
    return hashes


def _side_by_side(paths: Sequence[Path]) -> list[str]:
    return for_each(settled_hash, paths, sum(path.stat().st_size for path in paths if path not in _hashes))


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_ctime_ns, status.st_mtime_ns, status.st_ino]


def unpack(path: Path, name: str) -> Iterator[tuple[str, bytes]]:
    """The name and content of each data file in `path`: itself, or what its zip or gzip holds."""
    with path.open("rb") as file:
        magic = file.read(4)
    try:
        if magic.startswith(_GZIP_MAGIC):
            yield name, _read(partial(gzip.open, path), name, path)
        elif magic == ZIP_MAGIC:
            yield from _unzip(path, name)
        else:
            yield name, _read(partial(path.open, "rb"), name, path)
    except (EOFError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile):
        raise UserError(f"{name} is truncated or damaged: it cannot be unpacked.") from None
    except NotImplementedError:
        raise UserError(f"{name} is packed by a method that cannot be read, such as Deflate64. Unpack it.") from None


def _unzip(path: Path, name: str) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" in archive.namelist():
            yield name, path.read_bytes()
            return
        if {"mimetype", "content.xml"} <= set(archive.namelist()):
            raise UserError(f"{name} is an OpenDocument file. Save it as xlsx or CSV.")
        refuse_size(name, sum(member.file_size for member in archive.infolist()))
        members = [m for m in archive.infolist() if not m.is_dir() and _is_data(PurePath(m.filename))]
        if not members:
            raise UserError(f"{name} is empty: the archive holds no data file.")
        if len({member.filename for member in members}) < len(members):
            raise UserError(f"{name} holds two files of one name. Unpack it, and keep the ones that you want.")
        for member in sorted(members, key=lambda member: member.filename):
            if member.flag_bits & 1:
                raise UserError(f"{name} is protected by a password. Unpack it first.")
            inner = name if len(members) == 1 else f"{name}/{member.filename}"
            with archive.open(member) as file:
                is_gzip = member.filename.lower().endswith(".gz")
                opener = partial(gzip.open, file) if is_gzip else partial(archive.open, member)
                yield inner, _read(opener, inner, path)


def _read(opener: Callable[[], IO[bytes] | Any], name: str, path: Path) -> bytes:
    """Measures in a first pass, so that a refusal needs no memory."""
    with opener() as file:
        block = file.read(MAX_LINE_BYTES)
        is_text, size = not block.startswith((PARQUET_MAGIC, ZIP_MAGIC)), 0
        while block:
            size += len(block)
            refuse_size(name, size)
            refuse_expansion(name, path.stat().st_size, size)
            if is_text and len(block) == MAX_LINE_BYTES and b"\n" not in block and b"\r" not in block:
                raise UserError(f"{name} has a line longer than the limit of {MAX_LINE_BYTES // 2**20} MB.")
            block = file.read(MAX_LINE_BYTES)
        file.seek(0)
        content: bytes = file.read()
    return content


def refuse_large_workbook(name: str, content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    refuse_size(name, unpacked, MAX_WORKBOOK_BYTES)
    refuse_expansion(name, len(content), unpacked)
