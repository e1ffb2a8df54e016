"""Rankings, their shapes and their notation."""
