"""A program that writes `=1+1` to a cell stores a formula with no value, which would read as an empty note."""

import io
import re
import zipfile

from fraud_assets.ingest.files import ZIP_MAGIC, refuse_large_workbook

_UNCOMPUTED = re.compile(rb'<c (r="\w+")[^<>]*><f>([^<]*)</f>(?:<v ?/>|<v></v>)?</c>')


def formulas_as_text(name: str, content: bytes) -> bytes:
    if not content.startswith(ZIP_MAGIC):
        return content
    rewritten = io.BytesIO()
    try:
        refuse_large_workbook(name, content)
        with zipfile.ZipFile(io.BytesIO(content)) as book, zipfile.ZipFile(rewritten, "w") as copy:
            for part in book.namelist():
                copy.writestr(part, _UNCOMPUTED.sub(rb'<c \1 t="inlineStr"><is><t>=\2</t></is></c>', book.read(part)))
    except zipfile.BadZipFile:
        return content  # the reader names the damage
    return rewritten.getvalue()
