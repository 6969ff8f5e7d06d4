"""Afterstate TD(lambda) on an n-tuple network."""
