"""The cheapest order in which to visit sites, some of which must come before others."""

from collections.abc import Collection, Sequence

import numpy as np

from grouser.support.arrays import Floats


def best_order(first: Floats, costs: Floats, after: Sequence[Collection[int]]) -> list[int]:
    """Exact, by Held and Karp's recursion over the sets of sites that have been visited.

    `first[j]` is the cost from the start to site j, `costs[i, j]` that from i to j, and `after[j]` has the sites that
    must come before j. Costs are finite, and the precedence has no cycle.
    """
    count = len(first)
    sets = np.arange(2**count)
    sizes = np.bitwise_count(sets)
    needs = [sum(1 << earlier for earlier in set(sites)) for sites in after]
    cheapest = np.full((len(sets), count), np.inf)  # [set of visited sites, last site visited]
    for site in range(count):
        cheapest[1 << site, site] = np.inf if needs[site] else first[site]
    for size in range(1, count):
        layer = sets[sizes == size]
        for site in range(count):
            ready = layer[(layer >> site & 1 == 0) & (layer & needs[site] == needs[site])]
            cheapest[ready | 1 << site, site] = (cheapest[ready] + costs[:, site]).min(axis=1)
    order: list[int] = []
    visited = len(sets) - 1
    while visited:
        order.insert(0, int((cheapest[visited] + (costs[:, order[0]] if order else 0)).argmin()))
        visited ^= 1 << order[0]
    return order
