"""Exact and flat tables, which several algorithms share, and how any table is read."""
