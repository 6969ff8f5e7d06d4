"""Rows in Redis and on disk, the sync protocol, and run records."""
