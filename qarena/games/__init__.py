"""Rules, notation, symmetries and files of positions."""
