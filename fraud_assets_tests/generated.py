"""Pages made from the declarations. Run this module to write them; a test says when they are out of date."""

from importlib import import_module
from pathlib import Path

from fraud_assets.core.settings import ColumnFormat, DomainOptions, FileFormat, ModelOptions, SharedOptions
from fraud_assets.domains import BUILT_IN, CUSTOM, load_domains
from harness.product import ROOT

_NOTE = "<!-- Written by `python -m fraud_assets_tests.generated`. -->\n"
_SETTINGS = """# Settings

Settings go in `fraud-assets.toml` in the data folder. The file is optional, and a misspelt name in it is an error.
A setting at the top holds for all domains, and one in a domain's section for that domain alone.

```toml
review_budget = 0.02

[conservator]
first_year = 2012
date_order = "mdy"
```

Passwords are never settings: they come from [environment variables](commands.md#environment-variables).
"""


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def _options(title, model, parent=None):
    def default(field):
        if field.is_required():
            return "required"
        value = field.get_default(call_default_factory=True)
        return "" if value in (None, {}, [], ()) else f"`{value}`"

    own = {name: field for name, field in model.model_fields.items() if not parent or name not in parent.model_fields}
    rows = [(f"`{name}`", default(field), field.description) for name, field in own.items()]
    return f"\n## {title}\n\n" + _table(["Setting", "Default", "Meaning"], rows) if rows else ""


def settings():
    sections = {name: f"`[{name}]`" for name in BUILT_IN} | {CUSTOM: f"`[{CUSTOM}.<name>]`"}
    return "".join(
        [
            _NOTE + _SETTINGS,
            _options("At the top, for all domains, or in a domain's section", SharedOptions),
            _options("In any domain's section", DomainOptions, SharedOptions),
            _options("Under `formats.<column>`", ColumnFormat),
            _options('Under `files."<pattern>"`', FileFormat),
            _options("In the section of a domain that learns from labels", ModelOptions, DomainOptions),
            *(
                _options(title, import_module(f"fraud_assets.domains.{name}").Options, ModelOptions)
                for name, title in sections.items()
            ),
        ]
    )


def columns(domains):
    parts = [_NOTE, "# Column dictionary\n\nThe columns of each extract, and the tables that are built from them.\n"]
    for name, domain in domains.items():
        parts.append(f"\n## {name}\n")
        for source in domain.sources:
            rows = [
                (
                    ", ".join(f"`{each}`" for each in dict.fromkeys([column.name, *column.aliases])),
                    column.kind,
                    "optional" if not column.required else "may be empty" if column.nullable else "required",
                    column.description,
                )
                for column in source.columns
            ]
            parts.append(f"\n### Extract `{source.name}`{'' if source.required else ' (optional)'}\n\n")
            parts.append(f"{source.description}\n\n" + _table(["Column", "Type", "Need", "Meaning"], rows))
        built = [table for _, table in sorted(domain.tables.items()) if table.kind != "source"]
        parts.append("\n### Tables\n\n" + _table(["Table", "Holds"], [(f"`{t.name}`", t.description) for t in built]))
    return "".join(parts)


def graph(domains):
    return "".join(
        f"{name}/{table.name} <- {' '.join(sorted(table.views))}".strip() + "\n"
        for name, domain in domains.items()
        for _, table in sorted(domain.tables.items())
    )


def pages():
    domains = load_domains(Path(__file__).parent)
    return {
        ROOT / "docs" / "reference" / "settings.md": settings(),
        ROOT / "docs" / "reference" / "columns.md": columns(domains),
        ROOT / "fraud_assets_tests" / "asset_graph.txt": graph(domains),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
