"""Jobs, status and sweeps as data, and opening the tables of a run. Nothing here starts a process."""
