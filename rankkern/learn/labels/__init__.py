"""Predict a label: a class or a number."""
