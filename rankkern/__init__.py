"""Exact kernel matrices for total, partial and tied rankings.

The public names are those of `__init__.pyi`. Each loads on first use, so that `rankkern --help`
imports no numerical library. docs/python.md lists them with their members.
"""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
