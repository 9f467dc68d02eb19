"""From fragments and their repeats to cores, each with its sections. Numbers are those of the fragments."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from models.slide.sections.chains import join_in_line
from models.slide.sections.fragments import Fragment
from models.slide.sections.repeats import LEAST_REPEATED_SHARE, Repeats
from models.slide.sections.tracking import STEP_MM

_SHORTEST_CORE_MM = (2.0, 3.0)  # the second beside long cores
_OF_LONGEST = (0.2, 0.6)  # a chain under the first share is short, and one over the second is not
_LEAST_SOLID_MM = 1.2
_LEAST_TWICE_MM = 1.0
_MOST_OF_LONGEST = 1.5

Chain = set[int]


class Grouping:
    def __init__(self, fragments: Sequence[Fragment], repeats: Repeats, mm_per_px: float) -> None:
        self._fragments, self._repeats, self._mm_per_px = fragments, repeats.steps, mm_per_px
        self._repeats_of: list[set[int]] = [set() for _ in fragments]
        for number, other in repeats.alike:
            self._repeats_of[number].add(other)
            self._repeats_of[other].add(number)

    def cores(self) -> tuple[list[list[Chain]], list[Chain]]:
        """The sections of each core, and the chains that are too small to be cores."""
        chains = join_in_line(self._fragments, self._repeats_of, self._mm_per_px)
        same_core = DisjointSet(range(len(chains)))
        for (index, chain), (other_index, other) in itertools.permutations(enumerate(chains), 2):
            if self._repeated_mm(chain, other) >= LEAST_REPEATED_SHARE * self.length_mm(chain):
                same_core.merge(index, other_index)
        longest_mm = max(map(self.length_mm, chains))
        least_mm = min(np.clip(_OF_LONGEST[0] * longest_mm, *_SHORTEST_CORE_MM), _OF_LONGEST[1] * longest_mm)
        cores, scraps = [], []
        for group in same_core.subsets():
            members = [chains[index] for index in sorted(group)]
            if any(self.length_mm(chain) >= least_mm and self._is_solid(chain) for chain in members):
                cores.append(self._sections(members))
            else:
                scraps += members
        return cores, scraps

    def look_alike(self, core: list[Chain], other: list[Chain]) -> bool:
        """Whether most of a section of the first may be a repeat of the second."""
        others = set().union(*other)
        return any(
            self.length_mm({number for number in section if self._repeats_of[number] & others})
            >= LEAST_REPEATED_SHARE * self.length_mm(section)
            for section in core
        )

    def length_mm(self, chain: Chain) -> float:
        return sum(self._fragments[number].midline.length for number in chain) * self._mm_per_px

    def gap_mm(self, chain: Chain, other: Chain) -> float:
        pairs = itertools.product(chain, other)
        return min(self._fragments[a].gap_to(self._fragments[b]) for a, b in pairs) * self._mm_per_px

    def _is_solid(self, chain: Chain) -> bool:
        return any(
            self._fragments[number].has_direction and self.length_mm({number}) >= _LEAST_SOLID_MM
            for number in chain
        )

    def _seen_in(self, chain: Chain, among: Chain) -> set[tuple[int, int]]:
        """The steps along some fragments that the chain repeats."""
        return {
            (number, int(step))
            for number, other in itertools.product(among, chain)
            for step in np.flatnonzero(self._repeats.get((number, other), ()))
        }

    def _repeated_mm(self, chain: Chain, other: Chain) -> float:
        return max(len(self._seen_in(other, chain)), len(self._seen_in(chain, other))) * STEP_MM

    def _sections(self, chains: list[Chain]) -> list[Chain]:
        """Chains that show different parts of the core are one section, torn apart."""
        everything = set().union(*chains)
        sections = DisjointSet(range(len(chains)))
        pairs = itertools.combinations(range(len(chains)), 2)
        for pair in sorted(pairs, key=lambda pair: self.gap_mm(chains[pair[0]], chains[pair[1]])):
            first, second = (set().union(*(chains[index] for index in sections.subset(at))) for at in pair)
            fits = self.length_mm(first | second) <= _MOST_OF_LONGEST * max(map(self.length_mm, chains))
            if fits and not sections.connected(*pair) and not self._overlap(first, second, everything):
                sections.merge(*pair)
        return [set().union(*(chains[index] for index in section)) for section in sections.subsets()]

    def _overlap(self, first: Chain, second: Chain, everything: Chain) -> bool:
        """Whether they repeat each other, or the same stretch of a third."""
        if any(self._repeats_of[number] & second and self._is_solid({number}) for number in first):
            return True
        twice_mm = [self._repeated_mm(first, second)]
        twice_mm += [
            len(self._seen_in(first, {third}) & self._seen_in(second, {third})) * STEP_MM
            for third in everything - first - second
        ]
        return max(twice_mm) >= min(_LEAST_TWICE_MM, self.length_mm(first) / 2, self.length_mm(second) / 2)
