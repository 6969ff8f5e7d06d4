"""Run folders and checkpoints, on a disk or an object store."""
