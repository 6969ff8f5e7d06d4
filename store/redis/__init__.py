"""Tables and run records in Redis."""
