"""Fitting a telescope's numbers to its exposure log."""
