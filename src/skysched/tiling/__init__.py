"""Covering a probability map: tiles are chosen and ordered together, by the night's search."""
