"""Runs as HTML, for the dashboard, reports and notebooks alike."""
