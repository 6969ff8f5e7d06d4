"""Q-learning on an exact table, which has a row for each position or for each position and action."""
