"""Moved to `gram.py`."""

from rankkern.operators.gram import LandmarkGram as LandmarkGram
