"""The published sums of one secret, such as the outcome, kept so that none over a small group follows.

A sum is a vector with a coefficient for each row: ones and zeros for the sum over a set. A reader can work
out every vector in the span of those published, so none of these may be supported on 1 to 9 people.

Searching for one is NP-hard, but there is a certificate. Let P be the projection onto the span, and v = Pv
be supported on a small group S, with its largest entry at row i. Then |v_i| <= |v_i| * sum over S of |P_ij|,
so that sum is at least 1; and by Cauchy-Schwarz the leverage P_ii is at least 1/9. Where no row meets both
conditions, there is no such v.

Line i of P is only the shortest vector g for which g . v = v_i throughout the span, and any other serves as
well. So where that line fails, a flatter one may still clear the row. Even so the ledger can refuse a sum
that is safe; it never admits one that is not.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dtpsv
from scipy.linalg.lapack import dpotrs, dtpttr

from auditfolio.experiments.privacy.cells import SMALL, Cells

# Far above the rounding error of the solves, and far below one row's part in a sum.
TOLERANCE = 1e-6
# Flattening aims a little under 1 / SMALL for every entry. More rounds seldom admit more.
FLAT = 0.8 / SMALL
ROUNDS = 8
LINES_AT_ONCE = 32


@dataclass(frozen=True)
class Ledger:
    """The sums published so far, as vectors with an entry for each cell.

    It is immutable, so that a refused offer leaves nothing behind.
    """

    cells: Cells
    # Linearly independent sums, one a line.
    sums: sparse.csr_array
    # The upper Cholesky factor of their Gram matrix, packed by columns, so that a new sum only appends.
    factor: np.ndarray
    # The diagonal of P, for a row of each cell.
    leverage: np.ndarray
    # For each cell, an upper bound on the largest sum of |g| over a small group, for some valid g.
    mass: np.ndarray
    # By cell, the g that cleared it at its last check, where that was flatter than its line of P.
    flattened: Mapping[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def empty(cls, cells: Cells) -> "Ledger":
        """Return a ledger on these cells that holds no sums."""
        return cls(
            cells,
            sparse.csr_array((0, len(cells))),
            np.empty(0),
            np.zeros(len(cells)),
            np.zeros(len(cells)),
        )

    def __len__(self) -> int:
        return int(self.sums.shape[0])

    @cached_property
    def _by_cell(self) -> sparse.csc_array:
        """The transpose of `sums`, with shape (cells, sums)."""
        return self.sums.T

    @cached_property
    def _unpacked(self) -> np.ndarray:
        """The Cholesky factor as a full upper triangular matrix."""
        return np.asarray(dtpttr(len(self), self.factor)[0])

    def on(self, finer: Cells) -> "Ledger":
        """Return a ledger of the same sums on `finer` cells, which must refine these."""
        if finer is self.cells:
            return self
        parent = self.cells.of_row[finer.example]
        refined = {cell: vector[parent] for cell, vector in self.flattened.items()}
        children = np.flatnonzero(np.isin(parent, list(refined)))
        flattened = {int(child): refined[parent[child]] for child in children}
        return Ledger(
            finer, self.sums[:, parent], self.factor, self.leverage[parent], self.mass[parent], flattened
        )

    def admit(self, sums: Iterable[np.ndarray], try_hard: bool = False) -> "Ledger | None":
        """Return the ledger with all of these sums, or None if a small group's sum might then follow.

        If they all follow from earlier sums, it returns `self`. `try_hard` refuses fewer safe sums, but each
        cell that it has to flatten slows every later offer. Each sum is a vector with a coefficient for each
        cell. This ledger is never changed.
        """
        ledger = self
        for vector in sums:
            ledger = ledger._extended(np.asarray(vector, float))
        return self if ledger is self else ledger._certified(try_hard)

    def including(self, other: "Ledger") -> "Ledger":
        """Return the ledger with the sums of another on the same cells. The next offer checks them."""
        ledger = self
        for index in range(len(other)):
            ledger = ledger._extended(other.sums[[index]].toarray()[0])
        return ledger

    def _extended(self, vector: np.ndarray) -> "Ledger":
        """Return the ledger with one more sum, unchecked; or `self` if the sum is in the span already.

        This is one step of Gram-Schmidt: P grows by the outer product of the unit residual. Each cell's g
        stays valid if a multiple of that residual is added, which bounds the growth of its `mass`.
        """
        column, projection = self._solve(self.sums @ (self.cells.weights * vector))
        residual = vector - projection
        if np.abs(residual).max() < TOLERANCE:
            return self
        length = np.sqrt(self.cells.weights @ residual**2)
        unit = residual / length
        # A line of P is orthogonal to the residual, but a flatter g need not be.
        multiples = unit.copy()
        weighted = self.cells.weights * unit
        for cell, flatter in self.flattened.items():
            multiples[cell] -= flatter @ weighted
        return Ledger(
            self.cells,
            _with_line(self.sums, vector),
            np.concatenate([self.factor, column, [length]]),
            self.leverage + unit**2,
            self.mass + np.abs(multiples) * self.cells.small_group_bound(np.abs(unit)),
            self.flattened,
        )

    def _certified(self, try_hard: bool) -> "Ledger | None":
        """Return the ledger with its checks updated if every cell passes the certificate, or else None.

        Only cells whose leverage and `mass` both leave room for doubt are checked. One that fails may still
        pass by flattening, if `try_hard` is set or it was flattened before.
        """
        suspects = np.flatnonzero(np.minimum(self.leverage * SMALL, self.mass) >= 1 - TOLERANCE)
        if not len(suspects):
            return self
        # The likeliest to fail come first.
        suspects = suspects[np.argsort(-self.mass[suspects], kind="stable")]
        was_flattened = np.isin(suspects, list(self.flattened))
        mass = self.mass.copy()
        flattened = dict(self.flattened)
        starts = chain(self._starts(suspects[~was_flattened]), self._starts(suspects[was_flattened]))
        for cell, membership, start in starts:
            mass[cell] = self._small_group_mass(start)
            if mass[cell] >= 1 - TOLERANCE:
                flatter = self._flatter(start, membership) if try_hard or cell in flattened else None
                if flatter is None:
                    return None
                flattened[cell], mass[cell] = flatter
            elif cell in flattened:
                # A copy, so that the rest of its batch can be freed.
                flattened[cell] = start.copy()
        return replace(self, mass=mass, flattened=flattened)

    def _starts(self, cells: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Yield each cell, its coefficient in each sum, and a vector g as in the module's description.

        Either all the cells have been flattened or none. For those that have, g is the nearest such vector to
        the one that cleared the cell before. For the others, it is the cell's line of P. The first is
        computed alone, since it is the likeliest to end the check.
        """
        if not len(cells):
            return
        memberships = self.sums[:, cells].toarray().T
        for batch in np.split(np.arange(len(cells)), range(1, len(cells), LINES_AT_ONCE)):
            products = memberships[batch].T
            earlier: np.ndarray | float = 0.0
            if cells[0] in self.flattened:
                earlier = np.array([self.flattened[cell] for cell in cells[batch]])
                products = products - self.sums @ (self.cells.weights * earlier).T
            vectors = earlier + self._projections(products)
            yield from zip(cells[batch].tolist(), memberships[batch], vectors, strict=True)

    def _projections(self, products: np.ndarray) -> np.ndarray:
        """Return the span's vectors, one a line, whose inner products with the sums are these columns."""
        if products.shape[1] == 1:
            return self._solve(products[:, 0])[1][None]
        return np.ascontiguousarray((self._by_cell @ dpotrs(self._unpacked, products)[0]).T)

    def _flatter(self, vector: np.ndarray, membership: np.ndarray) -> tuple[np.ndarray, float] | None:
        """Return a flatter vector than this one that passes the check, with its mass; or else None.

        It has the same inner products with the sums, which `membership` holds.
        """
        for _ in range(ROUNDS):
            # Reflected about the limit, which converges faster than clipping to it.
            flat = 2 * np.clip(vector, -FLAT, FLAT) - vector
            vector = flat + self._solve(membership - self.sums @ (self.cells.weights * flat))[1]
            if (mass := self._small_group_mass(vector)) < 1 - TOLERANCE:
                return vector, mass
        return None

    def _small_group_mass(self, line: np.ndarray) -> float:
        """Return the largest sum of the absolute entries over a small group, or an upper bound on it."""
        sizes = np.abs(line)
        bound = self.cells.small_group_bound(sizes)
        if bound >= 1 - TOLERANCE and self.cells.has_repeats:
            return self.cells.small_group_sum(sizes)
        return bound

    def _solve(self, products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the orthonormal coordinates and the entries of the span's vector with these inner products.

        `products` has one entry for each sum.
        """
        if not len(self):
            return np.empty(0), np.zeros(len(self.cells))
        coordinates = dtpsv(len(self), self.factor, products, trans=1)
        return coordinates, self._by_cell @ dtpsv(len(self), self.factor, coordinates)


def _with_line(matrix: sparse.csr_array, line: np.ndarray) -> sparse.csr_array:
    """Return the sparse matrix with a dense `line` appended as its last row."""
    nonzero = np.flatnonzero(line).astype(matrix.indices.dtype)
    data = np.append(matrix.data, line[nonzero])
    indices = np.append(matrix.indices, nonzero)
    starts = np.append(matrix.indptr, len(data)).astype(indices.dtype)
    return sparse.csr_array((data, indices, starts), (matrix.shape[0] + 1, len(line)))
