"""The [attack] section: agents that lie. It is a fault inside the simulation, like a lost message."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from adaptnet.errors import InputError
from adaptnet.experiment.settings.base import Settings
from adaptnet.experiment.settings.per_link import positions
from adaptnet.topology import links
from adaptnet.topology.graph import Graph


class Attack(Settings):
    """These `agents` follow the strategy, but send something else in place of each value x.

    "constant" sends `size` in every entry, "noise" sends normals with that standard deviation, and "sign-flip"
    sends -size x. "dissensus" sends each neighbour what undoes `size` times the pull of its honest neighbours.
    """

    section: ClassVar[str] = "attack"

    agents: list[int | str] = Field(min_length=1)
    kind: Literal["constant", "noise", "sign-flip", "dissensus"] = "constant"
    size: float = Field(1.0, gt=-1e100, lt=1e100)

    def build(self, graph: Graph) -> links.Attack:
        is_liar = np.zeros(graph.agents, bool)
        is_liar[positions(self.agents, graph, "attack.agents")] = True
        if is_liar.all():
            raise InputError(
                "attack.agents names every agent, so no honest one is left to measure. Name fewer."
            )
        if self.size < 0 and self.kind != "constant":
            raise InputError(f"attack.size = {self.size:g}: only a constant may be negative. Give 0 or more.")
        return links.Attack(is_liar, self.kind, self.size)
