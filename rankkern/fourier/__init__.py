"""Fourier analysis on the symmetric group. It knows no kernel and no file."""

from rankkern.fourier.diagrams import dimension, partitions, tableaux
from rankkern.fourier.representation import young
from rankkern.fourier.riffles import riffle
from rankkern.fourier.transform import fft, ifft, permutations

__all__ = ["dimension", "fft", "ifft", "partitions", "permutations", "riffle", "tableaux", "young"]
