"""The optional `fraud-assets.toml` in the data folder."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fraud_assets.core.errors import UserError

SETTINGS_FILE = "fraud-assets.toml"


class Section(BaseModel):
    """A misspelt setting is an error, because ignoring it would change results unseen."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class SharedOptions(Section):
    """Set at the top of the file for all domains, or in one domain's section."""

    review_budget: float = Field(0.05, gt=0, le=1, description="Share of cases that reviewers have time for.")
    review_cases: int | None = Field(
        None,
        ge=1,
        description="How many cases reviewers have time for. It sets the queue's length in place of that share.",
    )
    max_rejected_share: float = Field(
        0.05, ge=0, le=1, description="Share of bad rows in a file past which the run fails."
    )
    date_order: Literal["dmy", "mdy"] | None = Field(
        None, description="Whether 01/02/2024 is day first (`dmy`) or month first (`mdy`)."
    )
    decimal_mark: Literal[".", ","] | None = Field(None, description="The mark before a number's decimals.")
    encoding: str | None = Field(
        None, description="For text that is not UTF-8, UTF-16 or Windows-1252, such as `cp1251`."
    )
    memory_limit: str | None = Field(
        None, pattern=r"(?i)^\d+(\.\d+)? ?[KMGT]i?B$", description="DuckDB spills to disk above this, such as `2GB`."
    )
    stale_after_days: float = Field(35, gt=0, description="The UI marks a ranking stale when it is older than this.")
    schedule: str = Field("0 3 1 * *", description="Cron expression of the domain's schedule, in UTC.")
    keep_history_days: float | None = Field(
        None, gt=0, description="Dagster's runs of the domain are deleted after this long. Unset, all are kept."
    )

    # These change no table's rows.
    UNVERSIONED: ClassVar = ("memory_limit", "stale_after_days", "schedule", "keep_history_days")


class DomainOptions(SharedOptions):
    """Set in a domain's section. A domain with settings of its own subclasses this."""

    columns: dict[str, str] = Field({}, description='Your name for each of our columns: `Amount = "Sum"`.')
    sql_tables: dict[str, str] = Field({}, description="The SQL Server table behind each source.")
    deliveries: dict[str, Literal["add", "amend", "replace"]] = Field(
        {}, description="For each source, whether its later files `add` rows, `amend` earlier ones or `replace` them."
    )
    exact_ids: bool = Field(False, description="Ids that differ in leading zeros or letter case are different ids.")


class ModelOptions(DomainOptions):
    """Set in the section of a domain that learns from labels."""

    admit_protected: tuple[str, ...] = Field(
        (), description="Protected attributes that may feed the score, by column or by kind, where that is lawful."
    )
    order_by: Literal["score", "expected_loss"] = Field(
        "score", description="`expected_loss` orders cases by their score times their amount."
    )
    always_queue: dict[str, str] = Field({}, description='Named SQL conditions: `large = "amount > 10000"`.')
    never_queue: dict[str, str] = Field({}, description="The same, for cases to keep out of the queue.")


OptionsT = TypeVar("OptionsT", bound=DomainOptions)


@dataclass(frozen=True)
class Settings:
    shared: dict[str, Any]
    sections: dict[str, dict[str, Any]]

    def options(self, model: type[OptionsT], *section: str) -> OptionsT:
        """The options under `[a]` or `[a.b]`, with the file's top-level ones as defaults."""
        values: Any = self.sections
        for name in section:
            values = values.get(name, {})
        if not isinstance(values, dict):
            raise UserError(f"{SETTINGS_FILE}: {'.'.join(section)} must be a [section].")
        try:
            return model(**self.shared | values)
        except ValidationError as error:
            raise UserError(_explain(error, section)) from None


def load_settings(data: Path) -> Settings:
    path = data / SETTINGS_FILE
    try:
        document = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{SETTINGS_FILE} is not valid TOML in UTF-8: {error}") from None
    sections = {name: value for name, value in document.items() if isinstance(value, dict)}
    shared = {name: value for name, value in document.items() if name not in sections}
    try:
        SharedOptions(**shared)
    except ValidationError as error:
        raise UserError(_explain(error, ())) from None
    return Settings(shared, sections)


def _explain(error: ValidationError, section: tuple[str, ...]) -> str:
    faults = [
        ".".join(map(str, section + fault["loc"]))
        + ": "
        + ("no such setting" if fault["type"] == "extra_forbidden" else fault["msg"])
        for fault in error.errors()
    ]
    return f"{SETTINGS_FILE}: {'; '.join(faults)}."
