"""A Fourier-space kernel cut down to what a few items at a time can show."""
