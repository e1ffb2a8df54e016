"""Moved to `gram.py`."""

from rankkern.operators.gram import check_gram as check_gram
