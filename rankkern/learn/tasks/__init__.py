"""An `Experiment` for each thing to predict: a label, a few items' order, or a whole ranking."""
