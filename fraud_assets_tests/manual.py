"""What the docs show, for the tests that run it."""

import re
import shlex

from harness.product import ROOT

CLUSTER = ROOT / "docs" / "how-to" / "cluster.md"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIALS = [page for page in PAGES if page.parent.name == "tutorials"]

_STEP = re.compile(
    r"[Ss]ave\s+this\s+as\s+`(?P<save>[^`]+)`:\n\n```\w*\n(?P<content>.*?)```"
    r"|Delete\s+`(?P<delete>[^`]+)`"
    r"|```(?P<language>sh|python)\n(?P<code>.*?)```",
    re.S,
)


def blocks(language, pages=PAGES):
    return [code for page in pages for code in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)]


def shell_commands(pages=PAGES):
    lines = [line for block in blocks("sh", pages) for line in block.replace("\\\n", "").splitlines()]
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def quoted(start):
    """The commands within sentences and tables that start so."""
    found = {code for page in PAGES for code in re.findall(rf"`({start}[^`]*)`", page.read_text("utf-8"))}
    return [shlex.split(code) for code in sorted(found)]


def steps(tutorial):
    """What the reader is told to do, in order: save a file, delete one, or run code."""
    return list(_STEP.finditer(tutorial.read_text("utf-8")))


def links(page):
    """Each link within the repository, as a path and the heading's anchor, if any."""
    found = re.findall(r'(?:\]\(|src=")(?!http)([^)"#]*)#?([^)"]*)', page.read_text("utf-8"))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
