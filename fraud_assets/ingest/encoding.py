"""Bytes as text."""

import re
from functools import lru_cache

from bs4.dammit import UnicodeDammit

from fraud_assets.core.errors import UserError

_USUAL = ("utf-8", "windows-1252")
_MARKED = ("utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be")  # by a byte-order mark
# Latin letters, punctuation or a word of another script in UTF-8, which text in Windows-1252 does not resemble.
_UTF_8 = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\xbf]{2}|[\xc6-\xef][\x80-\xbf]+[\xc6-\xef][\x80-\xbf]")


def decoded(name: str, content: bytes, encoding: str | None) -> str:
    """With line feeds only. Where lines in Windows-1252 were added to UTF-8, each part is read in its own encoding."""
    text, used = _decode(content, (encoding,) if encoding else _USUAL)
    if not encoding and not (used or "").startswith("utf") and _UTF_8.search(content):
        parts = re.split(rb"([\x80-\xff]+)", content)
        texts = [_decode_letters(part) if n % 2 else part.decode() for n, part in enumerate(parts)]
        text = None if None in texts else "".join(map(str, texts))
    if text is None:
        raise UserError(
            f"{name} is not recognised as text{f' in {encoding}' if encoding else ''}. If it is text, name its "
            f'`encoding` in the settings; if it is not data, set files."{name}".skip = true in the domain\'s section.'
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _decode(content: bytes, encodings: tuple[str, ...]) -> tuple[str | None, str | None]:
    """The text and its encoding. A guess at any other encoding is not taken."""
    if not content.removeprefix(b"\xef\xbb\xbf"):
        return "", "utf-8"
    result = UnicodeDammit(content, user_encodings=encodings)
    allowed = {*_MARKED, *map(result.find_codec, encodings)}
    if result.contains_replacement_characters or result.original_encoding not in allowed:
        return None, None
    return result.unicode_markup, result.original_encoding


@lru_cache(maxsize=4096)
def _decode_letters(letters: bytes) -> str | None:
    return _decode(letters, _USUAL)[0]
