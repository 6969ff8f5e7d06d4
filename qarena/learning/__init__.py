"""The algorithms, a folder each, and the recipes that set them up."""
