"""Moved."""

from rankkern.learn.rank.model import RankPrediction as RankPrediction
