"""Bytes as text."""

from codecs import BOM_UTF8

import ftfy.bad_codecs  # noqa: F401 (registers the codec below)
from bs4.dammit import UnicodeDammit

from fraud_assets.core.errors import UserError
from fraud_assets.ingest.cures import file_setting

_USUAL = ("utf-8", "sloppy-windows-1252")  # as Windows reads it, with a character for every byte


def decoded(name: str, content: bytes, encoding: str | None) -> str:
    """With line feeds only. A byte-order mark overrules the encoding."""
    if not content.removeprefix(BOM_UTF8):
        return ""
    result = UnicodeDammit(content, user_encodings=[encoding] if encoding else _USUAL)
    if encoding and len(result.tried_encodings) > 1:
        raise UserError(f"{name} is not recognised as text in {encoding}. Correct {file_setting(name, 'encoding')}.")
    text = result.unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
