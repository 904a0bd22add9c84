"""Schedulers for a night."""
