"""Three ways to sum κ = 1 / (1 + d²), and its force, over all cells.

`evaluate` reads and writes up to the next multiple of sixteen rows, so its arrays must be padded.
"""

from embedlens.engine.fields.exact import ExactSum
from embedlens.engine.fields.mesh import Mesh
from embedlens.engine.fields.tree import Tree

__all__ = ["ExactSum", "Mesh", "Tree"]
