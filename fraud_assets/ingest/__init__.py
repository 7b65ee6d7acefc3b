"""Reads extracts into declared, typed columns."""
