"""Features made in DuckDB from tables that nobody declared: relations, entities, history and peers."""
