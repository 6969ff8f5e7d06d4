"""A table of bounds on the distance to a puzzle's goal, which the solver fills."""
