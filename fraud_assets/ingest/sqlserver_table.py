"""A table or view on SQL Server as a grid: streamed into a declared schema, and reconciled with the server."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from fraud_assets.core.errors import UserError
from fraud_assets.ingest.grid import Grid
from fraud_assets.ingest.sqlserver import Unreconciled, on_server
from fraud_assets.ingest.sqlserver_faults import is_denial

BATCH_ROWS = 20_000
_PART = r'\s*(?:\[((?:[^\]]|\]\])+)\]|"([^"]+)"|([^.\[\]"]*[^.\[\]"\s]))\s*'
_ARROW = {int: pa.int64(), bool: pa.int8(), datetime: pa.timestamp("us"), date: pa.date32(), bytearray: pa.binary()}
_PRECISIONS_OF_REAL = (7, 24)  # in digits or in bits, by driver

Condition = sa.ColumnElement[bool]


@dataclass(frozen=True)
class ServerTable:
    name: str  # as the settings spell it
    schema: pa.Schema

    @classmethod
    def described(cls, name: str) -> "ServerTable":
        """By a query without rows, which works on views and synonyms. Columns without a grant are left out."""

        def fields(connection: sa.Connection, columns: Any) -> list[tuple[str, pa.DataType]]:
            with connection.execute(sa.select(columns).select_from(_from(name)).where(sa.false())) as result:
                return [(each[0], _arrow_type(each)) for each in result.cursor.description]

        def describe(connection: sa.Connection) -> pa.Schema:
            try:
                return pa.schema(fields(connection, sa.text("*")))
            except sa.exc.DBAPIError as error:
                if not is_denial(error):
                    raise
                granted = []
                for column in connection.scalars(_column_names(name)).all():
                    try:
                        granted += fields(connection, _column(column))
                    except sa.exc.DBAPIError as denial:
                        if not is_denial(denial):
                            raise
                if not granted:
                    raise
                return pa.schema(granted)

        return cls(name, on_server(name, describe))

    @property
    def _rows(self) -> sa.ColumnElement[int]:
        """COUNT(*) would need a grant on every column."""
        one: sa.ColumnElement[int] = sa.literal_column("1")
        return sa.func.count(sa.case((_column(self.schema.names[0]).is_(None), one), else_=one))

    def day(self, position: int, in_utc: bool) -> sa.ColumnElement[Any] | None:
        """The column as the server can compare it with a date, or None where only our reader can tell its days."""
        field = self.schema.field(position)
        column = _column(field.name)
        if pa.types.is_temporal(field.type):
            return column
        # pyodbc describes datetimeoffset as text; only a value tells them apart.
        first = sa.select(column).select_from(_from(self.name)).where(column.is_not(None)).limit(1)
        has_offset = isinstance(on_server(self.name, lambda connection: connection.scalar(first)), datetime)
        return sa.cast(column, sa.DATE) if has_offset and not in_utc else None

    def count(self) -> int:
        query = sa.select(self._rows).select_from(_from(self.name))
        return int(on_server(self.name, lambda connection: connection.execute(query).scalar_one()))

    def rows_by_year(self, day: sa.ColumnElement[Any]) -> dict[int | None, int]:
        year = sa.func.year(day)
        query = sa.select(year, self._rows).select_from(_from(self.name)).group_by(year)
        return on_server(self.name, lambda connection: {row[0]: row[1] for row in connection.execute(query)})

    def grid(
        self, wanted: Collection[int], first: Sequence[int], where: Condition | None = None, part: str = ""
    ) -> Grid:
        """Columns that are not `wanted` stay on the server, and are empty here.

        A table has no order, so lines follow the values, starting with the columns in `first`.
        """
        fields = [self.schema.field(position) for position in dict.fromkeys([*first, *sorted(wanted)])]
        rows = on_server(self.name, lambda connection: self._reconciled_rows(connection, pa.schema(fields), where))
        rows = rows.take(pc.sort_indices(rows, [(number, "ascending") for number in range(rows.num_columns)]))
        columns = [rows[f.name] if f in fields else pa.nulls(rows.num_rows, f.type) for f in self.schema]
        return Grid(
            f"{self.name}/{part}" if part else self.name,
            self.schema.names,
            pa.table(columns, schema=self.schema),
            np.arange(1, rows.num_rows + 1),
            separator="\t",  # numbers in text columns were typed by people, as in a file
        )

    def _reconciled_rows(self, connection: sa.Connection, schema: pa.Schema, where: Condition | None) -> pa.Table:
        def select(*columns: sa.ColumnElement[Any]) -> sa.Select:
            query = sa.select(*columns).select_from(_from(self.name))
            return query if where is None else query.where(where)

        batches = connection.execute(select(*map(_column, schema.names))).partitions(BATCH_ROWS)
        rows = pa.Table.from_batches((_batch(each, schema) for each in batches), schema)
        summed = {field.name: total for field in schema if (total := _server_sum(field)) is not None}
        count, *totals = connection.execute(select(self._rows, *summed.values())).one()
        if count != rows.num_rows:
            difference = f"{rows.num_rows:,} rows were read, but the server counts {count:,}"
        elif unequal := [name for name, total in zip(summed, totals, strict=True) if not _adds_up(rows[name], total)]:
            difference = f"the sum of {unequal[0]} differs from the server's"
        else:
            return rows
        raise Unreconciled(f"{self.name}: {difference}. Run again when it is not being changed, or read a snapshot.")


def _parts(name: str) -> list[str]:
    """`schema.Table`, perhaps with a database or brackets."""
    if not re.fullmatch(rf"{_PART}(\.{_PART}){{0,3}}", name):
        raise UserError(f"{name} is no table's name. Write schema.Table, with [brackets] around a part that has a dot.")
    return [bracketed.replace("]]", "]") or quoted or bare for bracketed, quoted, bare in re.findall(_PART, name)]


def _table(parts: Sequence[str]) -> sa.TableClause:
    """Every part is quoted, so none can be SQL."""
    return sa.table(sa.quoted_name(".".join(f"[{part.replace(']', ']]')}]" for part in parts), quote=False))


def _from(name: str) -> sa.TableClause:
    return _table(_parts(name))


def _column_names(name: str) -> sa.Select:
    """The catalog shows them to a login with a grant on any of them."""
    *owners, table = _parts(name)
    named = zip(("TABLE_NAME", "TABLE_SCHEMA"), (table, *owners[-1:]), strict=False)
    return (
        sa.select(_column("COLUMN_NAME"))
        .select_from(_table([*owners[:-1], "INFORMATION_SCHEMA", "COLUMNS"]))
        .where(*(_column(key) == sa.literal(part, sa.Unicode, literal_execute=True) for key, part in named))
        .group_by(_column("COLUMN_NAME"))
        .order_by(sa.func.min(_column("ORDINAL_POSITION")))
    )


def _column(name: str) -> sa.ColumnElement[Any]:
    return sa.column(sa.quoted_name(name, quote=True))


def _arrow_type(description: Sequence[Any]) -> pa.DataType:
    _, kind, _, _, precision, scale, _ = description
    if kind is Decimal:
        return pa.decimal128(precision, scale)
    if kind is float:
        return pa.float32() if precision in _PRECISIONS_OF_REAL else pa.float64()
    return _ARROW.get(kind, pa.string())


def _batch(rows: Sequence[sa.Row], schema: pa.Schema) -> pa.RecordBatch:
    def array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
        if kind == pa.string():  # times, GUIDs and times with an offset arrive as objects
            return pa.array([value if value is None else str(value) for value in values], kind)
        return pa.array(values, pa.bool_()).cast(kind) if kind == pa.int8() else pa.array(values, kind)

    return pa.record_batch(list(map(array, zip(*rows, strict=True), schema.types)), schema)


def _server_sum(field: pa.Field) -> sa.ColumnElement[Any] | None:
    """Widened first, because SUM overflows an int or a smallmoney."""
    if pa.types.is_floating(field.type):
        return sa.func.sum(_column(field.name))
    if pa.types.is_decimal(field.type) or field.type == pa.int64():
        return sa.func.sum(sa.cast(_column(field.name), sa.DECIMAL(38, getattr(field.type, "scale", 0))))
    return None


def _adds_up(values: pa.ChunkedArray, total: Any) -> bool:
    """Exactly, but for floats, whose sum depends on their order."""
    if not pa.types.is_floating(values.type):
        return bool(pc.sum(values.cast(pa.decimal128(38, getattr(values.type, "scale", 0)))).as_py() == total)
    size = pc.sum(pc.abs(values)).as_py() or 0
    return math.isclose(pc.sum(values).as_py() or 0, total or 0, abs_tol=1e-9 * size)
