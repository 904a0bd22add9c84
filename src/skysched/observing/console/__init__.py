"""The web console: a page and a JSON API over a live plan."""
