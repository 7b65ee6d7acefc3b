"""Synthetic payments. Fraud is a taken-over account, or a large payment from a young one."""

from pathlib import Path

import numpy as np
import pandas as pd

_HABITS = {
    "transaction_type": ("Payment", "Transfer", "Withdrawal"),
    "payment_mode": ("Card", "NetBanking", "UPI", "Wallet"),
    "device_type": ("Android", "Web", "iOS"),
    "device_location": ("Bangalore", "Chennai", "Delhi", "Hyderabad", "Mumbai"),
}


def write(folder: Path, seed: int, count: int = 1_200) -> None:
    rows, known = payments(seed, count), count * 5 // 6
    rows[:known].to_csv(folder / "payments.csv", index=False)
    rows[known:].drop(columns="fraud_label").to_csv(folder / "new_payments.csv", index=False)


def payments(seed: int, count: int) -> pd.DataFrame:
    random, users = np.random.default_rng(seed), count // 8
    user = random.integers(0, users, count)
    average = random.lognormal(7, 1.1, users)[user]
    age = np.ceil(random.exponential(600, users)).astype(int)[user]
    taken_over = random.random(count) < 0.05
    cashed_out = random.random(count) < np.where(age < 90, 0.2, 0.003)
    failures = random.poisson(0.3 + 1.2 * taken_over)

    def habit(levels: tuple[str, ...]) -> np.ndarray:
        strays = random.random(count) < np.where(taken_over, 0.7, 0.12)
        return np.where(strays, random.choice(levels, count), random.choice(levels, users)[user])

    return pd.DataFrame(
        {
            "transaction_id": [f"T{number + 1}" for number in range(count)],
            "user_id": [f"U{1000 + number}" for number in user],
            "transaction_amount": (average * random.lognormal(0.6 * taken_over + 1.3 * cashed_out - 0.2, 0.6)).round(2),
            **{name: habit(levels) for name, levels in _HABITS.items()},
            "account_age_days": age,
            "transaction_hour": random.normal(14, 4 + 4 * taken_over).astype(int) % 24,
            "previous_failed_attempts": failures,
            "avg_transaction_amount": average.round(2),
            "is_international": (random.random(count) < 0.06 + 0.2 * taken_over).astype(int),
            "ip_risk_score": random.beta(1.5 + 1.5 * taken_over, 5).round(3),
            "login_attempts_last_24h": 1 + failures + random.poisson(1, count),
            "fraud_label": (taken_over | cashed_out).astype(int),
        }
    )
