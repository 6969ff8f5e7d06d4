"""The HTTP service, the dashboard and reports."""
