"""Seeded tables that are valid but odd run to the end."""

import numpy as np
import polars as pl
import pytest

from harness.product import build, engine_for, stage

pytestmark = pytest.mark.slow

ODD_COLUMNS = {
    "constant": lambda random, n: np.ones(n),
    "one_filled": lambda random, n: [25.0, *[None] * (n - 1)],
    "filled_late": lambda random, n: [*[None] * (n - 8), *random.normal(size=8).round(3).tolist()],
    "vast": lambda random, n: random.choice([0, 1e-9, -1e14, 1e14], n),
    "one_spike": lambda random, n: np.r_[np.zeros(n - 1), 1e9],
    "level_used_once": lambda random, n: ["rare", *["usual"] * (n - 1)],
    "new_levels": lambda random, n: [*["old"] * (n - 8), *random.choice(["new", "newer"], 8).tolist()],
    "flag": lambda random, n: random.choice(["yes", "no", ""], n).tolist(),
    "customer": lambda random, n: [f"c{number}" for number in random.integers(0, n // 4, n)],
    "gender": lambda random, n: random.choice(["M", "F"], n).tolist(),
}
TIMES = [
    None,
    lambda random, n: np.sort(random.integers(1, 29, n)),
    lambda random, n: np.ones(n, int),
    lambda random, n: np.r_[np.ones(n - 12, int), np.arange(2, 14)],
]


@pytest.mark.parametrize("seed", [1, 3, 4])
def test_an_odd_table_runs_to_a_whole_ranking_or_to_none(tmp_path, seed):
    random = np.random.default_rng(seed)
    rows, frauds = [(30, 10), (200, 1), (120, 11), (90, 70), (200, 40)][seed % 5]
    # In every other table, the frauds all come first.
    labels = (np.arange(rows) if seed % 2 else np.r_[random.permutation(rows - 8), [rows] * 8]) < frauds
    table = {name: ODD_COLUMNS[name](random, rows) for name in random.choice(list(ODD_COLUMNS), 6, replace=False)}
    table |= {"id": random.permutation(rows), "amount": (random.normal(size=rows) + 2 * labels).round(2)}
    table["fraud"] = [*labels[:-8].astype(int).tolist(), *[None] * 8]
    settings = '[custom.odd]\nid = "id"\nlabel = "fraud"\n'
    if days := TIMES[seed % len(TIMES)]:
        table["day"], settings = [f"2024-03-{day:02}" for day in days(random, rows)], settings + 'time = "day"\n'
    (tmp_path / "odd").mkdir()
    (tmp_path / "fraud-assets.toml").write_text(settings)
    pl.DataFrame(table).write_csv(tmp_path / "odd" / "rows.csv")
    engine = build(engine_for("odd", tmp_path, tmp_path / "home"))
    ranked, verdict = stage(engine, "ranked"), stage(engine, "audit_signal")["verdict"].item()
    assert ranked["rank"].to_list() == ([] if verdict == "noise" else list(range(1, rows + 1)))
    assert ranked.filter(pl.col("label").is_null())["is_scored"].all()
