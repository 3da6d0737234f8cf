"""Find images or texts that are nearly the same, in memory that grows in proportion to their number."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from auditfolio.experiments.data.media.pixels import Decoded

THUMBNAIL_SIDE = 32
# Two images are near copies if their thumbnails correlate above this, and the distance between them (1 minus
# the correlation) is under RELATIVE_DISTANCE of each one's distance to an ordinary neighbour.
MIN_CORRELATION = 0.95
RELATIVE_DISTANCE = 0.1
# The ordinary neighbour is the nearest after this many others.
NEIGHBOUR_RANK = 10
# An image may have this many copies, as after augmentation, but they may be at most this share of all images.
MAX_COPIES = 200
MAX_COPIES_SHARE = 0.1
# The similarities of about this many pairs are held at once.
BLOCK_PAIRS = 8_000_000

# Texts are compared by their runs of three words. A run that more texts than this share is a set phrase.
MAX_TEXTS_PER_PHRASE = 20
MIN_SHARED_PHRASES = 8
MIN_SHARED_FRACTION = 0.7
BLOCK_TEXTS = 2000


def thumbnail(image: Decoded) -> np.ndarray:
    """Return a small, flattened grey copy, with mean 0 and length 1. That of a blank image is all 0."""
    grey = image.pixels.mean(2, dtype=np.float32)
    if image.opacity is not None:
        grey *= image.opacity[..., 0]
    small = Image.fromarray(grey).resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BILINEAR)
    levels = np.asarray(small).ravel()
    centred = (levels - levels.mean()) * (-1 if image.is_inverted else 1)
    length = np.linalg.norm(centred)
    is_blank = length <= 1e-5 * np.linalg.norm(levels)
    return np.zeros_like(centred) if is_blank else np.asarray(centred / length)


def image_groups(thumbnails: np.ndarray) -> np.ndarray:
    """Return a code for each of these thumbnails of distinct images, shared by near copies.

    Simple images, such as digits, correlate highly without being copies. So a pair must also be far closer
    than each of its images is to its other neighbours.
    """
    count = len(thumbnails)
    rank = min(NEIGHBOUR_RANK, count // 2)
    if rank < 2:
        return np.arange(count)
    ordinary = np.ones(count)
    candidates = []
    for rows in np.array_split(np.arange(count), 1 + count**2 // BLOCK_PAIRS):
        distances = 1 - thumbnails[rows] @ thumbnails.T
        distances[np.arange(len(rows)), rows] = np.inf
        has_candidate = distances.min(1, initial=np.inf) < 1 - MIN_CORRELATION
        rows, distances = rows[has_candidate], distances[has_candidate]
        ordinary[rows] = _ordinary_distances(distances, rank)
        limits = np.minimum(1 - MIN_CORRELATION, RELATIVE_DISTANCE * ordinary[rows])
        own, others = np.nonzero(distances < limits[:, None])
        candidates.append((rows[own], others, distances[own, others]))
    first, second, distance = map(np.concatenate, zip(*candidates, strict=True))
    is_mutual = distance < RELATIVE_DISTANCE * ordinary[second]
    return _components(count, first[is_mutual], second[is_mutual])


def _ordinary_distances(distances: np.ndarray, rank: int) -> np.ndarray:
    """Return each row's distance to its ordinary neighbour, given its distances to all the images.

    An image with over `rank` copies shows a jump in its sorted distances. Its ordinary neighbour is then
    the `rank`-th nearest image that is not a copy.
    """
    last = rank + min(MAX_COPIES, int(MAX_COPIES_SHARE * distances.shape[1]))
    nearest = np.sort(np.partition(distances, last, axis=1)[:, : last + 1], axis=1)
    later = nearest[:, rank:]
    is_copy = nearest[:, :-rank] < np.minimum(1 - MIN_CORRELATION, RELATIVE_DISTANCE * later)
    is_copy[:, :rank] = False
    last_copy = (is_copy * np.arange(is_copy.shape[1])).max(1, initial=0)
    return np.asarray(later[np.arange(len(later)), last_copy])


def text_groups(texts: Sequence[str]) -> np.ndarray:
    """Return a code for each of these distinct texts, shared by near copies.

    Two texts are near copies if they share most of their runs of three words, whatever the letter case and
    punctuation. Set phrases do not count, so texts that only follow one template are not copies.
    """
    from sklearn.feature_extraction.text import HashingVectorizer

    if not texts:
        return np.arange(0)
    vectorizer = HashingVectorizer(
        token_pattern=r"\w+", ngram_range=(3, 3), n_features=2**30, binary=True, norm=None, dtype=np.float32
    )
    hashed = vectorizer.transform(texts)
    _, columns, frequency = np.unique(hashed.indices, return_inverse=True, return_counts=True)
    is_rare = (frequency[columns] <= MAX_TEXTS_PER_PHRASE).astype(np.int32)
    phrases = sparse.csr_array((is_rare, columns, hashed.indptr), (len(texts), len(frequency) or 1))
    phrases.eliminate_zeros()
    sizes = phrases.sum(1)
    by_phrase = phrases.T.tocsr()
    pairs = []
    for start in range(0, len(texts), BLOCK_TEXTS):
        shared = (phrases[start : start + BLOCK_TEXTS] @ by_phrase).tocoo()
        first, second = shared.row + start, shared.col
        needed = np.maximum(MIN_SHARED_PHRASES, MIN_SHARED_FRACTION * np.maximum(sizes[first], sizes[second]))
        pairs.append(np.stack([first, second])[:, shared.data >= needed])
    return _components(len(texts), *np.concatenate(pairs, axis=1))


def merged(*codes: np.ndarray) -> np.ndarray:
    """Return a code for each row, shared by rows that are linked through any of these codes."""
    firsts = []
    for each in codes:
        _, first_rows, inverse = np.unique(each, return_index=True, return_inverse=True)
        firsts.append(first_rows[inverse])
    rows = np.arange(len(codes[0]))
    return _components(len(rows), np.tile(rows, len(codes)), np.concatenate(firsts))


def _components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the connected component of each of `count` items, numbered in order of first appearance."""
    links = sparse.coo_array((np.ones(len(first), bool), (first, second)), (count, count))
    return np.asarray(connected_components(links, directed=False)[1], np.int64)
