"""Loads trained tables for queries, exports and matches. It needs no Ray."""
