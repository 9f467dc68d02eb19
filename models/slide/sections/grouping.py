"""This module groups fragments and their repeats into cores, each with its sections.

A chain is a set of the numbers of fragments that lie end to end.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from scipy.cluster import hierarchy

from models.slide.sections.chains import join_in_line, share_beside
from models.slide.sections.fragments import Fragment
from models.slide.sections.repeats import LEAST_REPEATED_SHARE, Repeats
from models.slide.sections.tracking import STEP_MM

_SHORTEST_CORE_MM = (2.0, 3.0)  # the second beside long cores
_OF_LONGEST = (0.2, 0.6)  # a chain under the first share is short, and one over the second is not
_LEAST_SOLID_MM = 1.2
_LEAST_TWICE_MM, _ASTRAY_MM = 1.0, 2.5
_MOST_OF_LONGEST, _ANOTHER_CORE_SHARE = 1.5, 0.4
_LEAST_IN_ROWS, _ROWS_APART_MM, _ABREAST_MM = 8, 1.5, 0.75
_LEAST_TWICE_SHARE, _LEAST_BESIDE = 0.3, 0.7

Chain = set[int]


class Grouping:
    """The fragments on one slide, and the rules by which they form sections and cores."""

    def __init__(self, fragments: Sequence[Fragment], repeats: Repeats, mm_per_px: float) -> None:
        self._fragments, self._repeats, self._mm_per_px = fragments, repeats.steps, mm_per_px
        self._repeats_of: list[set[int]] = [set() for _ in fragments]
        for number, other in repeats.alike:
            self._repeats_of[number].add(other)
            self._repeats_of[other].add(number)

    def cores(self) -> tuple[list[list[Chain]], list[Chain]]:
        """Return the sections of each core, and the chains that are too short to be cores."""
        chains = join_in_line(self._fragments, self._repeats_of, self._mm_per_px)
        longest_mm = max(map(self.length_mm, chains))
        least_mm = min(np.clip(_OF_LONGEST[0] * longest_mm, *_SHORTEST_CORE_MM), _OF_LONGEST[1] * longest_mm)
        cores, short_chains = [], []
        for members in self._by_core(chains, LEAST_REPEATED_SHARE):
            if any(self.length_mm(chain) >= least_mm and self._is_solid(chain) for chain in members):
                cores.append(self._sections(members))
            else:
                short_chains += members
        return cores, short_chains

    def with_short_chains(self, cores: list[list[Chain]], short_chains: list[Chain]) -> list[list[Chain]]:
        """Return the cores with the short chains added to them.

        A short chain and its repeats join the core that is nearest to them all, each on another level.
        """
        if self._is_fragmented(cores, short_chains):
            return self._by_core(
                self._gathered([*itertools.chain(*cores), *short_chains]), _LEAST_TWICE_SHARE
            )
        grown = [[set(section) for section in core] for core in cores]
        for group in self._by_core(short_chains, LEAST_REPEATED_SHARE):
            gaps_mm = [
                np.array([[self.gap_mm(short_chain, home) for home in core] for short_chain in group])
                for core in cores
            ]
            nearest = int(np.argmin([table.min(axis=1).sum() for table in gaps_mm]))
            for index in gaps_mm[nearest].min(axis=1).argsort():
                is_taken = [self._shows_twice(group[index], home) for home in grown[nearest]]
                grown[nearest][np.lexsort((gaps_mm[nearest][index], is_taken))[0]] |= group[index]
        return grown

    def may_have_another_core(self, cores: list[list[Chain]], short_chains: list[Chain]) -> bool:
        """Tell whether the short chains may be one more core, by their length or by where they lie."""
        if not short_chains or self._is_fragmented(cores, short_chains):
            return False
        longest_mm = max(map(self.length_mm, itertools.chain(*cores)))
        if max(map(self.length_mm, short_chains)) > _ANOTHER_CORE_SHARE * longest_mm:
            return True
        sections = list(itertools.chain(*cores))
        astray: list[Chain] = [set() for _ in sections]
        for chain in short_chains:
            gap_mm, at = min((self.gap_mm(chain, section), at) for at, section in enumerate(sections))
            if gap_mm > _ASTRAY_MM or share_beside(self._fragments, chain, sections[at]) >= _LEAST_BESIDE:
                astray[at] |= chain
        return max(map(self.length_mm, astray)) >= _LEAST_SOLID_MM

    def is_in_doubt(self, cores: list[list[Chain]]) -> bool:
        """Tell whether the grouping may be wrong.

        It may if two cores look alike, a section is oddly long, or its fragments lie in several rows.
        """
        return (
            any(self._look_alike(*pair) for pair in itertools.permutations(cores, 2))
            or any(map(self._has_long_section, cores))
            or any(self._lies_in_rows(section) for core in cores for section in core)
        )

    def _is_fragmented(self, cores: list[list[Chain]], short_chains: list[Chain]) -> bool:
        """Tell whether there is at most one core, and most of the length lies in short chains."""
        solid_mm = sum(map(self.length_mm, itertools.chain(*cores)))
        return len(cores) < 2 and sum(map(self.length_mm, short_chains)) > solid_mm

    def _has_long_section(self, core: list[Chain]) -> bool:
        """Tell whether one section is far longer than the others, and so may really be two."""
        *others_mm, longest_mm = sorted(map(self.length_mm, core))
        return bool(others_mm) and longest_mm > _MOST_OF_LONGEST * others_mm[-1]

    def _lies_in_rows(self, section: Chain) -> bool:
        """Tell whether a section's many fragments lie in rows, as those of several sections would."""
        if len(section) < _LEAST_IN_ROWS:
            return False
        centres = np.array([self._fragments[number].pixels.mean(axis=0) for number in section])
        places_mm = centres @ np.linalg.eigh(np.cov(centres.T))[1] * self._mm_per_px
        across_mm, along_mm = abs(places_mm[:, None] - places_mm).T
        return bool(((across_mm > _ROWS_APART_MM) & (along_mm < _ABREAST_MM)).any(axis=0).mean() > 0.5)

    def _look_alike(self, core: list[Chain], other: list[Chain]) -> bool:
        """Tell whether most of a section of the first core may be a repeat of the second core."""
        others = set().union(*other)
        return any(
            self.length_mm({number for number in section if self._repeats_of[number] & others})
            >= LEAST_REPEATED_SHARE * self.length_mm(section)
            for section in core
        )

    def length_mm(self, chain: Chain) -> float:
        """Return the summed length of a chain's fragments, without the gaps."""
        return sum(self._fragments[number].midline.length for number in chain) * self._mm_per_px

    def gap_mm(self, chain: Chain, other: Chain) -> float:
        """Return the shortest distance between two chains."""
        pairs = itertools.product(chain, other)
        return min(self._fragments[a].gap_to(self._fragments[b]) for a, b in pairs) * self._mm_per_px

    def _by_core(self, chains: list[Chain], least_share: float) -> list[list[Chain]]:
        """Group the chains of which at least this share is repeated in one another."""
        same_core = hierarchy.DisjointSet(range(len(chains)))
        for (index, chain), (other_index, other) in itertools.permutations(enumerate(chains), 2):
            if self._repeated_mm(chain, other) >= least_share * self.length_mm(chain):
                same_core.merge(index, other_index)
        return [[chains[index] for index in sorted(group)] for group in same_core.subsets()]

    def _gathered(self, short_chains: list[Chain]) -> list[Chain]:
        """Join the chains of fragmented tissue into sections, unless they repeat or lie side by side."""

        def may_join(first: Chain, second: Chain) -> bool:
            is_long = min(self.length_mm(first), self.length_mm(second)) >= _SHORTEST_CORE_MM[0]
            is_beside = is_long and share_beside(self._fragments, first, second) >= _LEAST_BESIDE
            return not (is_beside or self._shows_twice(first, second))

        return self._joined(short_chains, may_join)

    def _joined(self, chains: list[Chain], may_join: Callable[[Chain, Chain], bool]) -> list[Chain]:
        """Merge chains wherever `may_join` allows it, the nearest pair first."""
        sections, tried = hierarchy.DisjointSet(range(len(chains))), set()
        pairs = itertools.combinations(range(len(chains)), 2)
        for pair in sorted(pairs, key=lambda pair: self.gap_mm(chains[pair[0]], chains[pair[1]])):
            members = frozenset(frozenset(sections.subset(at)) for at in pair)
            if len(members) == 1 or members in tried:
                continue
            tried.add(members)
            if may_join(*(set().union(*(chains[index] for index in side)) for side in members)):
                sections.merge(*pair)
        return [set().union(*(chains[index] for index in section)) for section in sections.subsets()]

    def _shows_twice(self, chain: Chain, other: Chain) -> bool:
        """Tell whether two chains show enough of the same tissue to be on different levels."""
        shorter_mm = min(self.length_mm(chain), self.length_mm(other))
        return self._repeated_mm(chain, other) >= _LEAST_TWICE_SHARE * shorter_mm

    def _is_solid(self, chain: Chain) -> bool:
        """Tell whether the chain has a fragment that is long and slender, as part of a core is."""
        return any(
            self._fragments[number].has_direction and self.length_mm({number}) >= _LEAST_SOLID_MM
            for number in chain
        )

    def _seen_in(self, chain: Chain, among: Chain) -> set[tuple[int, int]]:
        """Return the steps along the fragments `among` that the chain repeats, as fragment and step."""
        return {
            (number, int(step))
            for number, other in itertools.product(among, chain)
            for step in np.flatnonzero(self._repeats.get((number, other), ()))
        }

    def _repeated_mm(self, chain: Chain, other: Chain) -> float:
        """Return the length of the tissue that both chains show."""
        return max(len(self._seen_in(other, chain)), len(self._seen_in(chain, other))) * STEP_MM

    def _sections(self, chains: list[Chain]) -> list[Chain]:
        """Merge a core's chains into sections. Chains that show different parts are one torn section."""
        everything, most_mm = set().union(*chains), _MOST_OF_LONGEST * max(map(self.length_mm, chains))

        def may_join(first: Chain, second: Chain) -> bool:
            return self.length_mm(first | second) <= most_mm and not self._overlap(first, second, everything)

        return self._joined(chains, may_join)

    def _overlap(self, first: Chain, second: Chain, everything: Chain) -> bool:
        """Tell whether two chains repeat each other, or the same stretch of a third."""
        if any(self._repeats_of[number] & second and self._is_solid({number}) for number in first):
            return True
        twice_mm = [self._repeated_mm(first, second)]
        twice_mm += [
            len(self._seen_in(first, {third}) & self._seen_in(second, {third})) * STEP_MM
            for third in everything - first - second
        ]
        return max(twice_mm) >= min(_LEAST_TWICE_MM, self.length_mm(first) / 2, self.length_mm(second) / 2)
