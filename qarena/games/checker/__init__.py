"""Checks that a game keeps the invariants on which learners and search rely."""
