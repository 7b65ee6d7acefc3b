"""The settings that cure what the reader refuses."""

import json
import re

# What a bad row's reason says of a column, and what to set.
_CURES = {
    "is not a date": ("date", 'to its pattern, such as "%y%m%d" (with `time_zone` where a zone\'s name is unknown)'),
    "is not an amount|is not a (whole )?number": (
        "units",
        "for a mark beside the digits, such as { pcs = 1 }, its `decimal_mark`, or its `empty` words",
    ),
    "is not one of: debit": ("means", 'to its words, such as { uit = "debit" }, or its `verbatim` = true to ignore it'),
    "is not yes or no|is not one of": ("means", 'to what its words stand for, such as { ja = "yes" }'),
    "is not an identifier": ("verbatim", "= true if they are whole; else export them again, as text"),
    "is (below|above)": ("empty", "to the values that stand for unknown"),
}


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)


def format_setting(column: str, setting: str) -> str:
    return f"formats.{_key(column)}.{setting}"


def file_setting(file: str, setting: str) -> str:
    return f"files.{_key(file)}.{setting}"


def cure(reason: str) -> str:
    """A sentence for a file with too many rows that are bad for this reason."""
    for fault, (setting, how) in _CURES.items():
        if match := re.match(rf"(.+?) ({fault})", reason):
            return f"In the domain's section of the settings, set {format_setting(match[1], setting)} {how}."
    return "Correct the file, or raise max_rejected_share to go on without these rows."


def header_cure(file: str) -> str:
    return (
        f'If it has no header, name its columns in {file_setting(file, "header")} = ["...", "..."] in the '
        f"domain's section of the settings; if it is not data, set {file_setting(file, 'skip')} = true there."
    )
