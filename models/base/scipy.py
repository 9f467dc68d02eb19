"""SciPy's parts. Nothing needs them before the networks have begun, so they load beside those."""

from typing import TYPE_CHECKING

import numpy as np

from models.base.deferring import Deferred

if TYPE_CHECKING:
    from scipy import ndimage, sparse, spatial, special
    from scipy.cluster import hierarchy
    from scipy.sparse import csgraph
else:
    # SciPy copies all of NumPy's attributes, which would import a Fortran parser for a third of its time.
    vars(np).setdefault("f2py", Deferred("numpy.f2py", is_needed=False))
    csgraph, hierarchy = Deferred("scipy.sparse.csgraph"), Deferred("scipy.cluster.hierarchy")
    ndimage, sparse = Deferred("scipy.ndimage"), Deferred("scipy.sparse")
    spatial, special = Deferred("scipy.spatial"), Deferred("scipy.special")

__all__ = ["csgraph", "hierarchy", "ndimage", "sparse", "spatial", "special"]
