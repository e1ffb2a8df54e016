from rankkern.positions.pair_weights import PairLaw, Separable

__all__ = ["PairLaw", "Separable"]
