"""Sokoban: its rules, its levels and the files that hold them."""
