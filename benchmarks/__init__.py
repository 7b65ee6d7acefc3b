"""Measurements beside peers and published figures. Run one with `python -m benchmarks.<name>`."""
