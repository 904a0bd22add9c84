"""A telescope: its description, where it may point and how it moves."""
