"""The worker and the coordinator: thin Ray shells round plain classes."""
