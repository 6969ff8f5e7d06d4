"""Tables, update and merge rules, episode kernels, search and recipes."""
