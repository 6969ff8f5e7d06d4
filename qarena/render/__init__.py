"""All HTML and SVG: boards, charts and pages, for the dashboard, reports and notebooks. It draws plain data."""
