"""The settings of `[custom.<name>]`."""

import re
from collections.abc import Collection
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from fraud_assets.core.settings import ModelOptions
from fraud_assets.features.clock import DELAY
from fraud_assets.ingest.columns import plain_name
from fraud_assets.ingest.infer import Type

JOIN = r"\s*([^.]+?)\.(.+?)\s*=\s*([^.]+?)\.(.+?)\s*"


def _as_texts(value: object) -> tuple[str, ...]:
    return tuple(map(str, value if isinstance(value, list | tuple) else [value]))


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
OneOrMore = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]


class Options(ModelOptions):
    id: Name = Field(description="The column that names each row.")
    label: Name | None = Field(None, description="The column that says which rows were fraud.")
    time: Name | None = Field(None, description="The column by which evaluation runs forward.")
    label_delay: Annotated[str, BeforeValidator(str), StringConstraints(strip_whitespace=True)] | None = Field(
        None, description='How long after its time a row\'s label is known, such as "7 days".'
    )
    entities: OneOrMore | None = Field(None, description="The columns that name a customer, a card or the like.")
    joins: OneOrMore = Field((), description='Joins that names do not tell: "rows.buyer = customers.id".')
    times: dict[str, str] = Field({}, description="The column that says when each row of a child table was known.")
    text: OneOrMore = Field((), description="Columns for the text model that are too short to be taken for prose.")
    amount: Name | None = Field(None, description="The column of money, for the report and the uniformity audit.")
    fraud_value: OneOrMore = Field((), description="The label's values that mean fraud.")
    honest_value: OneOrMore = Field((), description="Those that mean honest; with it, any other is no label yet.")
    ignore: OneOrMore = Field((), description="Columns that are neither used nor stored.")
    trust: OneOrMore = Field((), description="Columns that stay in the ranking though they look like leaks.")
    types: dict[str, Type] = Field({}, description="A column's type, where the inferred one is wrong.")
    noun: Name = Field("row", description="What one row is, for the reasons.")
    sql_table: Name | None = Field(None, description="The SQL Server table or view to read in place of files.")

    @property
    def roles(self) -> dict[str, str]:
        """The column that each of these settings names."""
        return {role: name for role in ("id", "label", "time", "amount") if (name := getattr(self, role))}

    @property
    def named_columns(self) -> list[str]:
        """Those that may be in any of the tables."""
        return [*self.ignore, *self.trust, *self.types, *self.text, *(self.entities or ())]

    @property
    def joined_columns(self) -> list[str]:
        return [column for join in self.joins if (parts := re.fullmatch(JOIN, join)) for column in parts.group(2, 4)]

    def without(self, columns: Collection[str]) -> Self:
        """For a table that lacks these columns."""
        update: dict[str, object] = {role: None for role, name in self.roles.items() if name in columns}
        for setting in ("ignore", "trust", "text", "entities"):
            update[setting] = tuple(name for name in getattr(self, setting) or () if name not in columns)
        update["types"] = {name: kind for name, kind in self.types.items() if name not in columns}
        return self.model_copy(update=update)

    def among(self, header: Collection[str]) -> Self:
        """For a table with just these columns."""
        ours = {plain_name(theirs): name for name, theirs in self.columns.items()}
        present = {plain_name(ours.get(plain_name(cell), cell)) for cell in header}
        return self.without([n for n in (*self.roles.values(), *self.named_columns) if plain_name(n) not in present])

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        named = [*self.roles.values(), *self.ignore]
        if twice := [name for name in self.roles.values() if named.count(name) > 1]:
            raise ValueError(f"{twice[0]} is named in two of id, label, time, amount and ignore")
        if (self.fraud_value and not self.label) or (self.honest_value and not self.fraud_value):
            raise ValueError("fraud_value needs label, and honest_value needs fraud_value")
        if self.label_delay is not None and not (self.time and self.label):
            raise ValueError("label_delay needs label and time")
        if self.label_delay is not None and not re.match(DELAY, self.label_delay):
            raise ValueError('write label_delay as "7 days" or "12 hours", or as a number where the time is one')
        if not all(re.fullmatch(JOIN, join) for join in self.joins):
            raise ValueError('write each of joins as "table.column = table.column"')
        if self.sql_table and "rows" in self.sql_tables:
            raise ValueError("sql_table and sql_tables.rows both name the table of cases")
        return self
