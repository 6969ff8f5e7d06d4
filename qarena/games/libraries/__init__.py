"""Games that other libraries already have: `gym:ID` and `openspiel:NAME`."""
