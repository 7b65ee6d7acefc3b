"""The settings of `[custom.<name>]`."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from fraud_assets.core.settings import DomainOptions
from fraud_assets.ingest.infer import Type


def _as_texts(value: object) -> tuple[str, ...]:
    return tuple(map(str, value if isinstance(value, list | tuple) else [value]))


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
OneOrMore = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]


class Options(DomainOptions):
    id: Name = Field(description="The column that names each row.")
    label: Name | None = Field(None, description="The column that says which rows were fraud.")
    time: Name | None = Field(None, description="The column by which evaluation runs forward.")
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

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        named = [*self.roles.values(), *self.ignore]
        if twice := [name for name in self.roles.values() if named.count(name) > 1]:
            raise ValueError(f"{twice[0]} is named in two of id, label, time, amount and ignore")
        if (self.fraud_value and not self.label) or (self.honest_value and not self.fraud_value):
            raise ValueError("fraud_value needs label, and honest_value needs fraud_value")
        if len(self.sql_tables) + bool(self.sql_table) > 1:
            raise ValueError("an own table is one table: name it in sql_table alone")
        return self
