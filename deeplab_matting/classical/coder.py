"""The sparse code of equation 4: minimise |v - D beta|^2 with beta >= 0 and sum(beta) <= 1.

That is the point nearest to v in the convex hull of the atoms and the origin. Wolfe's
minimum-norm-point algorithm finds it exactly, with at most seven atoms active.
"""

import numpy as np

from deeplab_matting.kernels import kernel
from deeplab_matting.threads import in_chunks

FEATURES = 6
ACTIVE = FEATURES + 1
_GAP = 1e-7  # the most by which the objective may exceed its minimum, halved
_MAX_STEPS = 60

# Kernels may not allocate, so each thread gets one scratch array, `work`, whose rows are:
#   1 to ACTIVE   the active atoms and then the signal, less atom 0, orthogonalised in turn
#   _SHARES + k   how much of each earlier row was taken out of row k
#   the last four, named below
_SHARES = ACTIVE
_NORMS = -4  # one over each orthogonalised row's squared length
_MIX = -3  # the best coefficients that sum to 1, which may be negative
_RESIDUAL = -2  # the current mix of atoms less the signal
_BETA = -1  # the current coefficients


def sparse_codes(
    signals: np.ndarray,
    atoms: np.ndarray,
    dictionaries: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Code each of `signals` [n, 6]. `atoms` [m, 6] must begin with the origin.

    Signals `starts[b]:starts[b + 1]` share the atom numbers `dictionaries[b]`, which begin with
    0, and signal i may use the first `sizes[i]` of them. Return the active atoms [n, 7], their
    coefficients [n, 7], which sum to 1 with the origin's, and the objective [n].
    """
    active = np.zeros((len(signals), ACTIVE), np.int32)
    weights = np.zeros((len(signals), ACTIVE), np.float32)
    errors = np.empty(len(signals), np.float32)

    def code(start: int, stop: int) -> None:
        # A block's atoms, a feature to a row, and a last row for their scores.
        table = np.empty((FEATURES + 1, dictionaries.shape[1]), np.float32)
        scratch = np.zeros((3 * ACTIVE + 5, ACTIVE + 1)), np.zeros(ACTIVE + 1, np.int64)
        _code_blocks(
            start, stop, signals, atoms, dictionaries, starts, sizes, active, weights, errors,
            table, table[FEATURES].view(np.int32), *scratch,
        )  # fmt: skip

    in_chunks(code, len(dictionaries))
    return active, weights, errors


@kernel
def _code_blocks(
    start: int,
    stop: int,
    signals: np.ndarray,
    atoms: np.ndarray,
    dictionaries: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
    active: np.ndarray,
    weights: np.ndarray,
    errors: np.ndarray,
    table: np.ndarray,
    score_bits: np.ndarray,
    work: np.ndarray,
    support: np.ndarray,
) -> None:
    beta, residual = work[_BETA], work[_RESIDUAL]
    for block in range(start, stop):
        for j in range(dictionaries.shape[1]):
            for f in range(FEATURES):
                table[f, j] = atoms[dictionaries[block, j], f]
        count = 0
        for i in range(starts[block], starts[block + 1]):
            # Neighbours are alike, so the last pixel's atoms are a good start.
            if count == 0 or sizes[i] < sizes[i - 1]:
                count, support[0], beta[0] = 1, 0, 1.0
            previous = np.inf
            for _ in range(_MAX_STEPS):
                count = _descend(signals[i], table, support, beta, count, work)
                error = 0.0
                for f in range(FEATURES):
                    total = -np.float64(signals[i, f])
                    for k in range(count):
                        total += beta[k] * table[f, support[k]]
                    residual[f] = total
                    error += total * total
                if count == ACTIVE or error >= previous or error < _GAP * _GAP:
                    break
                best = _steepest_atom(table, score_bits, residual, sizes[i])
                gap = 0.0
                for f in range(FEATURES):
                    gap += residual[f] * (table[f, support[0]] - table[f, best])
                if gap <= _GAP:
                    break
                support[count], beta[count] = best, 0.0
                count, previous = count + 1, error
            errors[i] = error
            for k in range(count):
                active[i, k], weights[i, k] = dictionaries[block, support[k]], beta[k]


@kernel
def _steepest_atom(
    table: np.ndarray, score_bits: np.ndarray, residual: np.ndarray, size: int
) -> int:
    """The atom with the least product with the residual."""
    r0, r1, r2 = np.float32(residual[0]), np.float32(residual[1]), np.float32(residual[2])
    r3, r4, r5 = np.float32(residual[3]), np.float32(residual[4]), np.float32(residual[5])
    t0, t1, t2, t3, t4, t5, scores = (
        table[0],
        table[1],
        table[2],
        table[3],
        table[4],
        table[5],
        table[6],
    )
    for j in range(size):
        scores[j] = r0 * t0[j] + r1 * t1[j] + r2 * t2[j] + r3 * t3[j] + r4 * t4[j] + r5 * t5[j]
    # A minimum of integers is vectorised where one of floats is not. These keys keep the
    # floats' order, and carry the atom's number in their low half.
    least = np.int64(2**62)
    for j in range(size):
        bits = np.int64(score_bits[j])
        least = min(least, (bits ^ ((bits >> 31) & 0x7FFFFFFF)) << 32 | j)
    return int(least & 0xFFFFFFFF)


@kernel
def _descend(
    signal: np.ndarray,
    table: np.ndarray,
    support: np.ndarray,
    beta: np.ndarray,
    count: int,
    work: np.ndarray,
) -> int:
    """Move towards the best affine mix of the support, dropping atoms that reach zero."""
    mix = work[_MIX]
    while count > 1:
        _affine_mix(signal, table, support, count, work, mix)
        step, blocking = 1.0, -1
        for k in range(count):
            if mix[k] < 0 and beta[k] < step * (beta[k] - mix[k]):
                step, blocking = beta[k] / (beta[k] - mix[k]), k
        for k in range(count):
            beta[k] = max(beta[k] + step * (mix[k] - beta[k]), 0.0)
        if blocking < 0:
            return count
        count -= 1
        support[blocking], beta[blocking] = support[count], beta[count]
    beta[0] = 1.0
    return count


@kernel
def _affine_mix(
    signal: np.ndarray,
    table: np.ndarray,
    support: np.ndarray,
    count: int,
    work: np.ndarray,
    mix: np.ndarray,
) -> None:
    """Least squares over coefficients that sum to 1, by Gram-Schmidt on differences of atoms.

    Row k of `work` is atom k less atom 0, orthogonalised; row `count` is the signal's.
    """
    norms = work[_NORMS]
    for k in range(1, count + 1):
        row = work[k]
        for f in range(FEATURES):
            row[f] = (table[f, support[k]] if k < count else signal[f]) - table[f, support[0]]
        for j in range(1, k):
            share = _dot(row, work[j]) * norms[j]
            work[_SHARES + k, j] = share
            for f in range(FEATURES):
                row[f] -= share * work[j, f]
        norms[k] = 1 / (_dot(row, row) + 1e-18)
    mix[0] = 1.0
    for j in range(count - 1, 0, -1):
        share = work[_SHARES + count, j]
        for k in range(j + 1, count):
            share -= work[_SHARES + k, j] * mix[k]
        mix[j] = share
        mix[0] -= share


@kernel
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return (a[0] * b[0] + a[1] * b[1] + a[2] * b[2]) + (a[3] * b[3] + a[4] * b[4] + a[5] * b[5])
