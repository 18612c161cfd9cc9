"""Ridge regressions whose penalty is the likeliest one (Bishop, 2006, section 3.5), so no fold is spent on it."""

import numpy as np

from analysis.quality.models import REACH, Polynomial, as_matrix

PENALTIES = np.logspace(-4, 3, 22)
PRODUCT_SIZE = 0.4  # of a slope's, before the data are seen
MOST_CURVED_COLUMNS = 12  # more have more products than a table has parts


def fit_plane(x: np.ndarray, y: np.ndarray) -> Polynomial:
    offset, slopes = _ridge(x.clip(-REACH, REACH), y)
    return Polynomial(offset=offset, slopes=tuple(slopes.tolist()))


def fit_surface(x: np.ndarray, y: np.ndarray) -> Polynomial:
    """Of second order: with squares, and the products of pairs."""
    if (columns := x.shape[1]) > MOST_CURVED_COLUMNS:
        return fit_plane(x, y)
    x = x.clip(-REACH, REACH)
    first, second = np.triu_indices(columns)
    # The square of a column with two levels only repeats the column.
    telling = (first != second) | np.array([len(np.unique(column.round(9))) > 2 for column in x.T])[first]
    first, second = first[telling], second[telling]
    offset, weights = _ridge(np.hstack([x, PRODUCT_SIZE * x[:, first] * x[:, second]]), y)
    products = np.zeros((columns, columns))
    products[first, second] = PRODUCT_SIZE * weights[columns:]
    return Polynomial(offset=offset, slopes=tuple(weights[:columns].tolist()), products=as_matrix(products))


def _ridge(x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    centre, centred = x.mean(axis=0), y - y.mean()
    left, singular, right = np.linalg.svd(x - centre, full_matrices=False)
    along, ratios = left.T @ centred, singular**2 / PENALTIES[:, None]
    unexplained = np.maximum(centred @ centred - (ratios / (1 + ratios)) @ along**2, np.finfo(float).tiny)
    penalty = PENALTIES[np.argmin((len(y) - 1) * np.log(unexplained) + np.log1p(ratios).sum(axis=1))]
    weights = right.T @ (singular / (singular**2 + penalty) * along)
    return float(y.mean() - centre @ weights), weights
