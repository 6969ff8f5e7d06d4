"""Puzzles: games for one that are solved level by level. Sokoban, the solver, and the two learners."""
