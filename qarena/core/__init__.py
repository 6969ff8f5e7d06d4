"""What every part shares: errors, units, and the road into compiled code."""
