"""Look-ahead on top of any table."""
