"""Stores stages and publishes them as one DuckDB file a domain."""
