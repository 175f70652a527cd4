"""All that a host remembers between rounds, as arrays that any other placement can take over.

A name's first word says what the array's first axis runs over, and its last axis is the trial:

    agent    the host's agents
    entry    the entries of its Mixing
    heard    its agents when saved; when restored, every agent that it hears
    shared   nothing: a value that is the same on every host

Random draws are a function of the round, so they need no saving.
"""

from typing import TYPE_CHECKING

import numpy as np

from adaptnet.agents.impaired import ImpairedMixing

if TYPE_CHECKING:
    from adaptnet.agents.host import Host

Memory = dict[str, np.ndarray]
BY_ENTRY = ("is_down", "sent", "delivered")


def save(host: "Host") -> Memory:
    memory = {"agent.summed": host.meter.summed.swapaxes(0, 1)}
    for i, state in enumerate(host.states):
        for name, value in state.items():
            kind = "shared" if np.ndim(value) == 0 else "agent" if len(value) == host.shape[0] else "entry"
            if kind == "entry":  # its links are some of the host's entries
                value, links_only = np.zeros((len(host.block.entries), *value.shape[1:]), value.dtype), value
                value[host.seats[i].entries] = links_only
            memory[f"{kind}.{i}.{name}"] = np.asarray(value)
    if isinstance(links := host.links, ImpairedMixing):
        memory |= {
            f"entry.{name}": getattr(links.gates, name).swapaxes(0, 1)
            for name in BY_ENTRY
            if getattr(links.gates, name).size
        }
        if links.history.size:
            memory["heard.history"] = _history(host, links)[: host.shape[0]]
    return memory


def restore(host: "Host", memory: Memory) -> None:
    host.meter.summed[:] = memory["agent.summed"].swapaxes(0, 1)
    for key, value in memory.items():
        kind, strategy, *name = key.split(".", 2)
        if name:
            own = value[host.seats[int(strategy)].entries] if kind == "entry" else value
            host.states[int(strategy)][name[0]] = np.array(own, order="C")[()]
        elif kind == "entry" and isinstance(host.links, ImpairedMixing):
            getattr(host.links.gates, strategy)[:] = value.swapaxes(0, 1)
    if isinstance(links := host.links, ImpairedMixing) and links.history.size:
        mixing, rows = links.mixing, np.searchsorted(host.block.heard, links.gates.table.sender)
        for channel, (matrix,) in enumerate(mixing.matrices):
            entries = slice(mixing.starts[matrix, 0], mixing.starts[matrix, -1])
            _history(host, links)[mixing.senders[entries], channel] = memory["heard.history"][
                rows[entries], channel
            ]


def _history(host: "Host", links: ImpairedMixing) -> np.ndarray:
    """A view as (sender, channel, round, dim, trial)."""
    return np.moveaxis(
        links.history.view(host.dtype).reshape(*links.history.shape[:3], *host.shape[1:]), 2, 0
    )
