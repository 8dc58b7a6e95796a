"""Random generators that travel with a function. Their copies would all draw alike."""

import sys
from typing import Any

_KINDS = [
    ("random", "Random"),
    ("numpy.random", "RandomState"),
    ("numpy.random", "BitGenerator"),
]

# In a worker: each generator, with a number that it drew when it arrived.
_arrived: list[tuple[Any, int]] = []


def is_generator(thing: object) -> bool:
    return any(
        module in sys.modules
        and isinstance(thing, getattr(sys.modules[module], name, ()))
        for module, name in _KINDS
    )


def adopt(generators: list[Any]) -> None:
    for it in generators:
        drawn = it.random_raw() if hasattr(it, "random_raw") else it.random() * 2**53
        _arrived.append((it, int(drawn)))


def reseed(*task: int) -> None:
    """Gives each a stream for this task, which a seeded one repeats in every run."""
    for generator, drawn in _arrived:
        seed = [drawn >> 32, drawn & 0xFFFFFFFF, *task]
        if hasattr(generator, "random_raw"):
            generator.__init__(seed)  # Unlike its state, this also decides spawn().
        elif hasattr(generator, "getrandbits"):
            generator.seed(repr(seed))
        else:
            generator.set_state(type(generator)(seed).get_state())
