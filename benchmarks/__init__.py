"""Measurements of speed and strength. Each module is one command: `python -m benchmarks.NAME --help`."""
