"""This module chooses how many workers assess slides on one machine."""

from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT

from models.networks.cuda import card_memory_bytes, visible_cards

_GB = 10**9
_SPARE_GB = 2  # for the node and the system
# Python's lock keeps one worker from using more cores, and fewer still once a card runs its networks.
_CORES, _CORES_WITH_CARD = 4, 2
_MEMORY_GB, _MEMORY_WITH_CARD_GB = 2, 4
_CARD_MEMORY_GB = 8  # the paper recipe's weights take 5.2 GB
_MOST_ON_A_CARD = 8


def workers_here() -> int:
    """Count the workers that suit this machine, within the limits of its container or service."""
    cards = len(visible_cards())
    return workers_for(CPU_COUNT, MEMORY_LIMIT, cards, card_memory_bytes() if cards else 0)


def workers_for(cores: int, memory_bytes: int, cards: int, card_bytes: int) -> int:
    """Count the workers that so many cores, so much memory and so many cards of this size can feed.

    There is always one, and one for each card.
    """
    memory_gb = memory_bytes // _GB - _SPARE_GB
    if not cards:
        return max(min(cores // _CORES, memory_gb // _MEMORY_GB), 1)
    on_cards = cards * min(card_bytes // _GB // _CARD_MEMORY_GB, _MOST_ON_A_CARD)
    return max(min(cores // _CORES_WITH_CARD, memory_gb // _MEMORY_WITH_CARD_GB, on_cards), cards)
