"""What an ODBC driver's error means, and what to do about it.

Drivers raise different classes for one fault, so the codes decide. Their text may quote a cell or the
connection string, so none of it is passed on.
"""

import re
from dataclasses import dataclass
from typing import Literal

URL_VARIABLE = "FRAUD_ASSETS_MSSQL_URL"

Cause = Literal[
    "driver", "login", "certificate", "firewall", "replica", "busy", "link", "timeout", "table", "permission", "other"
]

_REFUSED_LOGIN = {4060, 18452, 18456, 18470, 18486, 18487, 18488}
_FIREWALL = {40615, 40914, 47073}
_REPLICA = {976, 978, 983, 4221}
_BUSY = {10928, 10929, 10936, 40197, 40501, 40613, 49918, 49919, 49920}  # Azure's limits and failovers
# A deadlock, a server that shuts down, and FreeTDS's own codes for a broken socket.
_PASSING = {1205, 6005, 20004, 20006, 20017, 20047}
_ADVICE: dict[Cause, str] = {
    "driver": "The ODBC driver that {variable} names is not installed (installed: {drivers}). Install FreeTDS "
    "(Debian: tdsodbc) or Microsoft's ODBC Driver 18, and name it after `?driver=` in the URL",
    "login": "SQL Server refused the login, which was not tried again. Check the user, the password and the database "
    "in {variable}; characters such as @ : / % in a password must be percent-encoded. With Microsoft Entra, check the "
    "`Authentication` method too",
    "firewall": "Azure SQL's firewall does not admit this machine. Add its address or network to the server's rules",
    "replica": "The database is a replica that takes no queries now. Name the availability group's listener in "
    "{variable}, or add `&ApplicationIntent=ReadOnly` for a readable secondary",
    "busy": "Azure SQL stayed unavailable, or at its limit of requests. Run again later, or raise its service tier",
    "certificate": "The driver does not trust SQL Server's certificate, or they do not agree on encryption. "
    "Install the certificate's authority on this machine (FreeTDS: or add `&CAFile=/path/to/authority.pem`) and use "
    "the host name that it was issued to; on a network that you trust, add `&TrustServerCertificate=yes` to {variable}",
    "link": "The link to SQL Server could not be made, or kept dropping. Check the host and port in {variable}, the "
    "firewall, and whether both sides agree on encryption",
    "timeout": "SQL Server did not answer in time. Check for locks on {table}, and the load on the server",
    "table": "SQL Server has no table or view {table} that this login can see. Check the database in {variable}, "
    "and the table's name in the settings",
    "permission": "This login may not read {table}. Grant it SELECT there, or on a view",
    "other": "SQL Server or its driver could not read {table}. A view can cast or leave out columns of unusual types",
}


@dataclass(frozen=True)
class Fault:
    cause: Cause
    codes: str

    @property
    def may_pass(self) -> bool:
        return self.cause in ("link", "busy", "replica")

    def message(self, table: str, drivers: list[str]) -> str:
        advice = _ADVICE[self.cause].format(variable=URL_VARIABLE, table=table, drivers=", ".join(drivers) or "none")
        return f"{advice} ({self.codes})."


def diagnose(error: BaseException, was_connected: bool) -> Fault:
    """`error` is pyodbc's: a SQLSTATE, then each of the driver's messages with its number in brackets."""
    text = " ".join(map(str, error.args))
    state = text[:5] if re.match(r"[0-9A-Z]{5} ", text) else "unknown"
    numbers = {int(number) for number in re.findall(r"\((\d+)\)(?= \(SQL\w+\)|; \[|$)", text)} - {0}
    codes = ", ".join([f"SQLSTATE {state}", *(f"error {number}" for number in sorted(numbers))])
    at_login = "" if was_connected else text  # later on, the words could be a cell's
    causes: dict[Cause, object] = {
        "driver": state in ("IM002", "IM003") or "Can't open lib" in at_login,
        "firewall": numbers & _FIREWALL,
        "replica": numbers & _REPLICA,
        "busy": numbers & _BUSY,
        "login": state == "28000"
        or state.startswith("FA")
        or numbers & _REFUSED_LOGIN
        or re.search("Login failed|SSPI|Kerberos", at_login),
        "certificate": re.search("(?i)certificate (verify|chain)|principal name|unsupported protocol", at_login)
        # All that FreeTDS says of a handshake that it broke off. Other faults of a link have a number.
        or (not numbers and "[FreeTDS][SQL Server]Unable to connect to data source" in at_login),
        "table": state == "42S02" or numbers & {208},
        "permission": numbers & {229, 230, 916},
        "timeout": state.startswith("HYT") and was_connected,
        "link": state.startswith(("08", "HYT")) or numbers & _PASSING,
    }
    return Fault(next((cause for cause, applies in causes.items() if applies), "other"), codes)


def is_denial(error: BaseException) -> bool:
    return diagnose(getattr(error, "orig", error), was_connected=True).cause == "permission"
