"""Undoes what saving did to a cell's text."""

import polars as pl
from ftfy import fix_encoding

_MAY_BE_GARBLED = r"[\u00c2-\u00f4][^ -~]"  # as a letter in UTF-8 looks when it is read as Windows-1252
GARBLED = r"[\u0081\u008d\u008f\u0090\u009d\ufffd]"  # bytes that are no letters in the encoding that was used
# How exports keep a spreadsheet from taking text for a number: ="007" and '007.
_WRAPPED = r"""^=(?:T?\()?"([^"]*)"\)?$|^'([-+\w]*[0-9][-\w.,/]*)'?$"""


def tidied(text: pl.Series) -> pl.Series:
    """`ZÃ¼rich` is `Zürich`, and `="007"` is `007`."""
    if text.str.contains(r"[^ -~]|^ *[=']").any():
        garbled = text.filter(text.str.contains(_MAY_BE_GARBLED)).unique()
        text = text.replace({cell: fix_encoding(cell) for cell in garbled})
        text = text.str.normalize("NFC").str.replace_all(r"[\x00\x1a\u200b\u200e\u200f\ufeff]", "")
        text = text.str.replace_all(r"[\u00a0\u202f]", " ").str.strip_chars().str.replace(_WRAPPED, "${1}${2}")
    return text.str.strip_chars()
