"""Links and nearby rows, against a plain reading of the same tables."""

import json
import random

import duckdb
import polars as pl

from fraud_assets.cases.results import Results
from fraud_assets.report.case.parties import links_of, neighbouring_rows


def test_each_case_has_its_partys_count_and_the_ten_rows_either_side_of_its_own(tmp_path):
    rng = random.Random(1)
    parties = {f"o'{line}": rng.choice(["O'Neil", "nul\0", "plain"]) for line in range(150)}
    rows = pl.DataFrame({"entity_id": list(parties), "party_id": list(parties.values())}).with_row_index("line")
    with duckdb.connect() as connection:
        connection.register("given", rows)
        connection.execute("ATTACH ':memory:' AS published; USE published")
        connection.execute("CREATE TABLE orders AS SELECT entity_id, 'a.csv' AS source, line FROM given")
        connection.execute("CREATE TABLE links AS SELECT entity_id, 'payee' kind, party_id, true is_main FROM given")
        casework = {"noun": "order", "evidence": "orders", "links": "links"}
        connection.execute("CREATE TABLE about AS SELECT ? AS casework", [json.dumps(casework)])
        results = Results(connection, tmp_path, "orders")
        for count in (1, 5, 150):
            keys = [(entity_id, None) for entity_id in rng.sample(list(parties), count)]
            links = links_of(results, keys)
            tables = neighbouring_rows(results, links)
            for key in keys:
                alike = [entity_id for entity_id, party in parties.items() if party == parties[key[0]]]
                place = alike.index(key[0])
                assert [(link["name"], link["cases"]) for link in links[key]] == [(parties[key[0]], len(alike))]
                assert [f"o'{row[-1]}" for row in tables[key].rows] == alike[max(place - 10, 0) : place + 11]
                assert tables[key].marked == {min(place, 10)}
