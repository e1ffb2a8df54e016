"""Plumbing that knows nothing about rankings."""
