"""What one request may ask of a server, and how much the server keeps open. See docs/reference/http.md."""

BODY_BYTES = 2**20
BATCH = 1000
QUICK_BATCH = 100  # A larger batch waits its turn among the searches.
DEPTH = 16
SEARCH_SECONDS = 10.0  # This is for all the positions of one request.
SEARCHES = 8  # Those that are waiting count too.
COMPARED_RUNS = 8
MATCH_GAMES = 200  # For each pair of the compared runs.
MATCH_SECONDS = 60.0
KEPT_MATCHES = 64
OPEN_TABLES = 32
HELD_ROWS = 8_000_000  # This many rows of finished exact tables are held in memory for quick look-ups.
LOADED_TABLES = 2  # A search needs its whole table in memory.
RECHECK_SECONDS = 1.0  # After this long the server checks whether an open table's run has changed.
