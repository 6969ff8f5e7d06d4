"""The textbook algorithms. Each uses only the public kit, so a copy of its file is a start for a new one."""
