"""What the docs show, for the tests that run it."""

import re
import shlex

from harness.product import ROOT

CLUSTER = ROOT / "docs" / "how-to" / "cluster.md"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(language, pages=PAGES):
    return [code for page in pages for code in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)]


def shell_commands(pages=PAGES):
    lines = [line for block in blocks("sh", pages) for line in block.replace("\\\n", "").splitlines()]
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def quoted(start):
    """The commands within sentences and tables that start so."""
    found = {code for page in PAGES for code in re.findall(rf"`({start}[^`]*)`", page.read_text("utf-8"))}
    return [shlex.split(code) for code in sorted(found)]
