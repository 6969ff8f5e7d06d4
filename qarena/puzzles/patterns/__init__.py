"""A policy for puzzles over features of moves, which carries over from one level to another."""
