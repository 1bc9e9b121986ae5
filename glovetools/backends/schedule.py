"""The order of an epoch's tiles, which follows from the seed and the epoch alone."""

from array import array
from typing import NamedTuple

from xxhash import xxh3_64_intdigest


class Epoch(NamedTuple):
    seed: int
    masks: array[int]  # In round r, word group a meets context group a ^ masks[r].
    first_mask: int  # Of the whole epoch, where `masks` are only a part of it.


def plan_epoch(groups: int, seed: int, number: int) -> Epoch:
    """Order the masks as the leaves of a binary tree whose branches are swapped at random.

    Any aligned run of 2^k rounds then pairs aligned runs of 2^k groups with each other. That keeps a
    few groups in the cache together, and lets servers exchange contexts only a few times an epoch.
    """
    seed = xxh3_64_intdigest(number.to_bytes(8), seed)
    nodes = [1]
    while len(nodes) < groups:
        swaps = [xxh3_64_intdigest(node.to_bytes(8), seed) & 1 for node in nodes]
        nodes = [
            2 * node + (branch ^ swap) for node, swap in zip(nodes, swaps, strict=True) for branch in (0, 1)
        ]
    return Epoch(seed, array("I", [node - groups for node in nodes]), nodes[0] - groups)
