"""Products K·v without the matrix K."""
