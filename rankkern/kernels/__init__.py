"""The kernels as objects. `rankkern.gram` takes one of these, or a name with its options."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
