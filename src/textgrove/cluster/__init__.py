"""Clustering estimators with scikit-learn's interface. Each is imported when first asked for."""

import lazy_loader

# `__init__.pyi` lists the names.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
