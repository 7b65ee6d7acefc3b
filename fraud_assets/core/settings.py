"""The optional `fraud-assets.toml` in the data folder."""

import tomllib
import zoneinfo
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import accumulate
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from fraud_assets.core.errors import UserError

SETTINGS_FILE = "fraud-assets.toml"

DateOrder = Literal["dmy", "mdy", "ymd"]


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
    date_order: DateOrder | None = Field(
        None, description="Whether 01/02/24 has the day (`dmy`), the month (`mdy`) or the year (`ymd`) first."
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


class ColumnFormat(Section):
    """How one column is written, where its cells cannot show it."""

    empty: tuple[str, ...] = Field((), description='Further words for an empty cell: `["MISSING", "-999"]`.')
    means: dict[str, str] = Field({}, description='What a whole cell stands for: `{ ja = "yes", VYDAJ = "debit" }`.')
    verbatim: bool = Field(False, description="Keeps text as it is: `NA` is not empty, and no id counts as rounded.")
    date: str | None = Field(None, description='The pattern of its dates, in strftime codes: `"%y%m%d"`.')
    time_zone: str | None = Field(None, description="The zone of times that give no known one: `Asia/Kolkata`.")
    swapped: bool | None = Field(None, description="Whether a spreadsheet swapped day and month up to the 12th.")
    decimal_mark: Literal[".", ","] | None = Field(None, description="The mark before its decimals.")
    units: dict[str, float] = Field({}, description='What a mark beside a number multiplies it by: `{ "¥" = 0.0067 }`.')

    @field_validator("time_zone")
    @classmethod
    def _is_zone(cls, name: str | None) -> str | None:
        if name is not None and name not in zoneinfo.available_timezones():
            raise ValueError("no such zone; write one such as Europe/Berlin")
        return name


class FileFormat(Section):
    """How the files whose names fit a pattern are written."""

    header: tuple[str, ...] = Field((), description="The names of the columns, for a file without a header.")
    sheets: tuple[str, ...] = Field((), description="The only sheets of a workbook to read, hidden or not.")
    skip: bool = Field(False, description="The file is not data.")
    date_order: DateOrder | None = Field(None, description="Where it differs from that of the other files.")
    decimal_mark: Literal[".", ","] | None = Field(None, description="Likewise.")
    encoding: str | None = Field(None, description="Likewise.")


class DomainOptions(SharedOptions):
    """Set in a domain's section. A domain with settings of its own subclasses this."""

    columns: dict[str, str] = Field({}, description='Your name for each of our columns: `Amount = "Sum"`.')
    sql_tables: dict[str, str] = Field({}, description="The SQL Server table behind each source.")
    formats: dict[str, ColumnFormat] = Field({}, description='How a column is written: `Amount.empty = ["MISSING"]`.')
    files: dict[str, FileFormat] = Field({}, description='How some files are written: `"uk/*".date_order = "dmy"`.')

    def format_of(self, *names: str) -> ColumnFormat:
        """Of the column that goes by any of these names, whatever their letter case and spaces."""
        wanted = {"".join(name.casefold().split()) for name in names}
        given = (each for name, each in self.formats.items() if "".join(name.casefold().split()) in wanted)
        return next(given, ColumnFormat.model_validate({}))

    def file_format(self, name: str) -> FileFormat:
        """A pattern for a folder, an archive or a workbook holds for what is in it. Later patterns win."""
        values: dict[str, Any] = {}
        for pattern, given in self.files.items():
            if any(
                each == pattern or fnmatchcase(each, pattern) for each in accumulate(name.split("/"), "{}/{}".format)
            ):
                values |= given.model_dump(exclude_defaults=True)
        return FileFormat.model_validate(values)

    deliveries: dict[str, Literal["add", "amend", "replace"]] = Field(
        {}, description="For each source, whether its later files `add` rows, `amend` earlier ones or `replace` them."
    )
    exact_ids: bool = Field(False, description="Ids that differ in leading zeros or letter case are different ids.")


class ModelOptions(DomainOptions):
    """Set in the section of a domain that learns from labels."""

    admit_protected: tuple[str, ...] = Field(
        (), description="Protected attributes that may feed the score, by column or by kind, where that is lawful."
    )
    refit_growth: float = Field(
        0.2,
        ge=0,
        le=10,
        description="A large table's models are fitted again when either kind of label has grown by this share. "
        "0 learns every label at once.",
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
