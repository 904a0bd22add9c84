"""Where things stand in the sky, and how well they can be seen."""
