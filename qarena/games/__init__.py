"""Rules, notation, symmetries and level files."""
