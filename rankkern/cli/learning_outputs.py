"""Write what the learning commands find: tables of predictions, learned weights and rules."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rankkern.cli.reporting import say
from rankkern.errors import OptionError
from rankkern.learn.model import Model
from rankkern.storage.destination import opened


def check_weights_path(path: str | None, learning: bool) -> None:
    if path is not None and not learning:
        raise OptionError("--save-weights needs --weights learn:svd or learn:alternating")
    if path is not None and Path(path).suffix.lower() != ".npy":
        raise OptionError(f"--save-weights writes a .npy file, not {path}")


def save_weights(models: Sequence[Model], path: str) -> None:
    """One file for each tensor, numbered if there are several."""
    tensors = [(model, *pair) for model in models for pair in model.weights.items()]
    if not tensors:
        raise OptionError("--save-weights: the chosen kernel has no learned weights")
    for number, (model, name, tensor) in enumerate(tensors, start=1):
        own = f"{path[:-4]}-{number}.npy" if len(tensors) > 1 else path
        with opened(own) as stream:
            np.save(stream, tensor)
        say(f"Wrote the weights of {model.name} for the class {name} to {own}.")
