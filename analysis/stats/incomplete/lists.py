"""Finds the counterbalancing lists of a study in which each participant sees each picture in only some conditions.

If more participants got one list than another, a condition's mean holds more of some pictures than the other
conditions' means do. Giving each list the same weight removes that difference.
"""

import numpy as np

from pareidolab.analysis.stats.incomplete.subsets import NEARLY_ALL
from pareidolab.analysis.stats.score_matrix import Indices, ScoreMatrix


def lists_of(matrix: ScoreMatrix, most_lists: int) -> Indices | None:
    """Returns the number of each participant's list, or None if there are no lists, or more than `most_lists`.

    Two participants have the same list if they saw their common pictures in the same cells. So a lost trial does not
    put a participant on another list.
    """
    is_in_several_cells = np.bincount(matrix.image_of_item)[matrix.image_of_item] > 1
    seen, picture = matrix.showings[:, is_in_several_cells] > 0, matrix.image_of_item[is_in_several_cells]
    if not seen.size or seen.mean() >= NEARLY_ALL:
        return None
    lists = np.zeros((0, seen.shape[1]), bool)
    list_of = np.zeros(len(seen), np.intp)
    for participant in np.argsort(-seen.sum(axis=1), kind="stable"):
        theirs = seen[participant]
        for number, items in enumerate(lists):
            is_common = theirs & np.isin(picture, picture[items])
            if is_common.any() and items[is_common].all():
                items |= theirs
                list_of[participant] = number
                break
        else:
            if len(lists) >= most_lists:
                return None
            list_of[participant] = len(lists)
            lists = np.vstack([lists, theirs])
    return list_of if len(lists) > 1 else None
