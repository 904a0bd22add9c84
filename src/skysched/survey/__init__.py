"""A survey: fields visited again and again, for depth."""
