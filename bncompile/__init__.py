"""A compiler for discrete Bayesian networks: readable formulas, fast functions and source code."""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported on first use, so that a one-off query waits
# for neither numba nor sympy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
