"""Agents, players, matches and ratings."""
