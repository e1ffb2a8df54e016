"""Searches over total orders. They know no kernel."""
