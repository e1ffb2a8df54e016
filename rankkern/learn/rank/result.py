"""Moved."""

from rankkern.learn.evaluation import RankEvaluation as RankEvaluation
