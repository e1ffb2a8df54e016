"""Diffusions between rankings that sort all the items into ordered groups."""
