"""Moved."""

from rankkern.learn.api import load_model as load_model
from rankkern.learn.machines.model import Model as Model
