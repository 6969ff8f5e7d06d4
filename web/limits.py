"""What one request may ask of a server. docs/http.md states these."""

BODY_BYTES = 2**20
BATCH = 1000
DEPTH = 16
SEARCH_SECONDS = 10.0
"""Of processor time, for all the positions of one request."""
SEARCHES = 8
"""Running or waiting."""
QUICK_BATCH = 100
"""A larger batch takes its turn among the searches."""
COMPARED_RUNS = 8
OPEN_TABLES = 32
HELD_ROWS = 8_000_000
"""Of finished exact tables, in memory for quick look-ups."""
LOADED_TABLES = 2
"""A search needs its whole table in memory."""
