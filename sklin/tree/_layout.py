"""Where a tree's boxes go, so that none overlaps another and each is centred on its children."""

import numpy as np


def centres(parents: list[int], widths: np.ndarray) -> np.ndarray:
    """The horizontal middle of each box, measured from the left edge of the drawing.

    Boxes are in depth-first order, and `parents` indexes them. Each subtree is pushed against its
    elder siblings until their outlines touch at some depth (Reingold and Tilford, 1981).
    """
    children: list[list[int]] = [[] for _ in parents]
    for box, parent in enumerate(parents[1:], 1):
        children[parent].append(box)
    offsets = np.zeros(len(parents))  # from the parent
    # The left and right edge at each depth of a subtree, from its root's middle.
    outlines: dict[int, tuple[np.ndarray, np.ndarray]] = {}
    for box in reversed(range(len(parents))):
        left = right = np.empty(0)
        for child in children[box]:
            child_left, child_right = outlines.pop(child)
            shared = min(len(right), len(child_left))
            offsets[child] = (right[:shared] - child_left[:shared]).max() if shared else 0
            left = np.r_[left, child_left[shared:] + offsets[child]]
            right = np.r_[child_right + offsets[child], right[shared:]]
        middle = offsets[children[box][-1]] / 2 if children[box] else 0
        offsets[children[box]] -= middle
        outlines[box] = (
            np.r_[-widths[box] / 2, left - middle],
            np.r_[widths[box] / 2, right - middle],
        )
    for box, parent in enumerate(parents[1:], 1):
        offsets[box] += offsets[parent]
    return offsets - outlines[0][0].min()
