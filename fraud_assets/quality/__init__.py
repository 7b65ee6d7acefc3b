"""Checks on tables, and audits of what the data can support."""
