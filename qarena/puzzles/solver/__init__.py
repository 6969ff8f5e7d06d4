"""Best-first search for puzzles."""
