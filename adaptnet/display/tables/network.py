"""What `adaptnet graph` prints."""

from typing import Any

import numpy as np
from rich.table import Table
from rich.text import Text

from adaptnet.display.text import counted

MOST_GROUPS_NAMED = 8


def network_table(summary: dict[str, Any]) -> Table:
    table = Table.grid(padding=(0, 2))
    for name, value in network_facts(summary).items():
        table.add_row(Text(name, "bold"), Text(value))
    return table


def network_facts(summary: dict[str, Any]) -> dict[str, str]:
    lines = {
        "agents": f"{summary['agents']:,}",
        "edges": f"{summary['edges']:,}, {'directed' if summary['directed'] else 'undirected'}",
        "in-degree" if summary["directed"] else "degree": "{min:,} to {max:,}, mean {mean:.2f}".format(
            **summary["degrees"]
        ),
        "components": f"{summary['components']:,}",
        "spectral gap": "out of the solvers' reach",
    }
    if summary["slem"] is not None:
        lines["spectral gap"] = f"{summary['spectral_gap']:.4g} (SLEM {summary['slem']:.10g})"
    if neighbours := summary["effective_neighbours"]:
        lines["neighbours"] = f"{neighbours:.4g} effective, with the agent itself"
    if (p := summary["perron"]) is None:
        lines["Perron vector"] = (
            f"none: the network is not {'strongly ' if summary['directed'] else ''}connected. "
            f"network.largest_component = true keeps {summary['largest_component']:,} of its agents"
        )
    elif np.allclose(p, p[0], rtol=1e-9, atol=0):
        lines["Perron vector"] = f"uniform, {p[0]:.4g}"
    else:
        least, most = (f"{p[k]:.4g} (agent {summary['labels'][k]})" for k in (np.argmin(p), np.argmax(p)))
        lines["Perron vector"] = f"{least} to {most}"
    groups = sorted(summary["groups"] or [], key=lambda group: group["conductance"] or 0)
    if groups:
        lines["groups"] = f"{len(groups):,}, from the narrowest bottleneck"
    for group in groups[:MOST_GROUPS_NAMED]:
        conductance = "" if group["conductance"] is None else f", conductance {group['conductance']:.4g}"
        lines[f"  {group['group']}"] = (
            f"{counted(group['size'], 'agent')}, {counted(group['edges_leaving'], 'edge')} leaving{conductance}"
        )
    return lines
