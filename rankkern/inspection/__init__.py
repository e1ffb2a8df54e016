"""How a source was read, and what each kernel would cost on it."""
