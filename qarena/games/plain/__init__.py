"""Games in plain Python, which kernels play through one compiled adapter."""
