"""The settings under `[laundering]`."""

from typing import Literal

from pydantic import Field

from fraud_assets.core.settings import ModelOptions


class Options(ModelOptions):
    # Millions of transfers would otherwise take whatever memory the machine has.
    memory_limit: str | None = Field(
        "2GB", pattern=r"(?i)^\d+(\.\d+)? ?[KMGT]i?B$", description="DuckDB spills to disk above this."
    )
    window_days: int = Field(4, ge=1, le=366, description="How far back a transfer's features look.")
    hub_transfers: int = Field(
        100, ge=1, le=10_000, description="An account with more transfers in the window is a hub: no search enters it."
    )
    alert_score: float = Field(
        0.2, ge=0, le=1, description="Transfers in the review budget with this score or more are joined into cases."
    )
    banks: tuple[str | int, ...] = Field((), description="Only transfers that touch these banks are used.")
    account_columns: dict[str, Literal["number", "category", "flag"]] = Field(
        {}, description='Columns of the accounts file to use as features: `risk_rating = "number"`.'
    )

    @property
    def window_minutes(self) -> int:
        return self.window_days * 24 * 60

    @property
    def own_banks(self) -> list[str]:
        """Without padding, as in `evidence`."""
        return [str(bank).strip().lstrip("0") or "0" for bank in self.banks]
