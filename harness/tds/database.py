"""Answers T-SQL from DuckDB. It accepts much that SQL Server would not, so it proves nothing about syntax."""

import re
from dataclasses import dataclass

import duckdb
import sqlglot
from sqlglot import exp

_STORED = {
    "money": "DECIMAL(19,4)",
    "bit": "BOOLEAN",
    "float": "DOUBLE",
    "datetime2": "TIMESTAMP",
    "datetimeoffset": "TEXT",  # DuckDB would forget the offset
    "nvarchar": "TEXT",
    "varbinary": "BLOB",
}
_SENT = {"integer": "int", "double": "float", "varchar": "nvarchar", "hugeint": "bigint"}
# What SQLAlchemy asks on connecting.
_GREETINGS = {
    "ProductVersion": "11.0.7001.0",
    "schema_name()": "dbo",
    "sys.system_views": "dm_exec_sessions",
    "transaction_isolation_level": "READ COMMITTED",
    "test max support": "test max support",
    "fn_listextendedproperty": "1",
}


class SqlError(Exception):
    """With SQL Server's number for it, and a message."""


@dataclass
class Answer:
    names: list
    types: list
    rows: list


class Database:
    def __init__(self):
        self.connection = duckdb.connect(config={"threads": 1})
        self.connection.execute("CREATE SCHEMA dbo")
        self.declared = {}
        self.denied = set()  # columns without a grant

    def answer(self, text, parameters=()):
        """None for a statement without rows."""
        if greeting := next((value for phrase, value in _GREETINGS.items() if phrase in text), None):
            return Answer([""], ["nvarchar"], [(greeting,)])
        with self.connection.cursor() as cursor:
            cursor.execute("USE memory.dbo")
            try:
                if text.startswith("SELECT"):
                    return self._select(cursor, text, parameters)
                if text.startswith("CREATE TABLE"):
                    self._create(cursor, text)
                elif text.startswith(("INSERT", "UPDATE", "DELETE", "DROP")):
                    cursor.execute(re.sub(r"([(,] ?)N'", r"\1'", text))
            except duckdb.CatalogException as error:
                raise SqlError(208, "Invalid object name.") from error
        return None

    def _create(self, cursor, text):
        head, _, body = text.partition(" (")
        columns = dict(re.findall(r'("(?:[^"]|"")+") (\w+(?:\([\d,]+\))?)', body))
        stored = (f"{name} {_STORED.get(kind.partition('(')[0], kind)}" for name, kind in columns.items())
        cursor.execute(f"{head} ({', '.join(stored)})")
        table = exp.to_table(head.removeprefix("CREATE TABLE ")).name
        self.declared[table] = {name[1:-1].replace('""', '"'): kind for name, kind in columns.items()}

    def _select(self, cursor, text, parameters):
        query = sqlglot.parse_one(text, "tsql")
        named = {column.name for column in query.find_all(exp.Column)}
        if self.denied and (query.find(exp.Star) or self.denied & named):
            raise SqlError(230, "The SELECT permission was denied on a column.")
        for parameter in list(query.find_all(exp.Parameter)):
            parameter.replace(exp.convert(parameters[int(parameter.name.removeprefix("P")) - 1]))
        rows = cursor.execute(query.sql("duckdb")).fetchall()
        declared = self.declared.get(getattr(query.find(exp.Table), "name", None), {})
        columns = [(name, str(kind).lower()) for name, kind, *_ in cursor.description]
        types = [declared.get(name) or _SENT.get(kind, kind) for name, kind in columns]
        return Answer([name for name, _ in columns], types, rows)
