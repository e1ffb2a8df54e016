"""Kernels that are inner products of mean embeddings of items, pairs or tuples."""
