"""From rankings and a kernel to a matrix, in memory or as a stream of blocks."""
