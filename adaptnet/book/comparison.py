"""Examples 11.11 to 11.13: diffusion against consensus, and both against learning alone."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from adaptnet.analysis.display.figures import PALETTE, decibels
from adaptnet.analysis.theory.eigenmodes import eigenmodes
from adaptnet.book.bench import DISTRIBUTED, Bench, levels
from adaptnet.book.regions import ORDERS, REGIONS, book_regions, true_regions, two_agent_msd
from adaptnet.errors import InputError

ALL = [*DISTRIBUTED, "non-cooperative"]


def mode_by_mode(bench: Bench) -> None:
    terms, large = (eigenmodes(bench.load(variant).experiment) for variant in ("", "-large-step"))
    _, result = bench.run()
    curves, ax = bench.axes("The MSD, and its terms (11.235-238) summed over the modes of H", panels=2)
    result.plot(curves)
    for name, colour, marker in zip(ALL, PALETTE, "osx+"):
        ax.plot(terms.lambda_A, decibels(terms.loc[name].sum("h_mode")), marker, color=colour, label=name)
    ax.set(xlabel="eigenvalue of A", ylabel="share of the network MSD (dB)")
    ax.legend()
    bench.table(result)
    atc, cta, consensus, alone = levels(result, of=ALL)
    bench.ordered("Measured, ATC <= CTA <= non-cooperative (11.230).", [atc, cta, alone])
    bench.ordered("Measured, ATC <= consensus (11.231).", [atc, consensus])
    radii = [result.summary["strategies"][name]["rate"]["spectral_radius"] for name in ALL]
    atc, cta, consensus, alone = np.array(radii, float)
    excess = [abs(atc - alone), abs(cta - alone), alone - consensus]
    claim = "B has one spectral radius for diffusion and alone, and no smaller one for consensus (11.225)."
    bench.claim(claim, "largest departure", excess, 1e-9)
    claim = "With 1 <= mu lambda_min(H) < 2, consensus is last of the four (11.233), in theory alone."
    bench.ordered(claim, decibels(large.sum(["a_mode", "h_mode"]).loc[["atc", "cta", ALL[3], "consensus"]]))


def two_agents(bench: Bench) -> None:
    problem, result = bench.run()
    if problem.agents != 2:
        raise InputError(f"network has {problem.agents} agents, but Figure 11.8 is about two. Give two.")
    step, noise = problem.mu[0] * problem.cost.power[0] / problem.cost.h, problem.cost.noise_variance
    a, b = np.meshgrid(*[(np.arange(199) + 0.5) / 199] * 2)  # a prime count keeps off the borders
    book = book_regions(a, b, step)
    even, uneven = (true_regions(two_agent_msd(a, b, step, s)) for s in (np.ones(2), noise))
    panels = {
        "the book": book,
        "true, equal noise": even,
        f"true, noise {noise[0]:g} and {noise[1]:g}": uneven,
    }
    colours = [*PALETTE[:3], "0.85", PALETTE[3]]
    axes = bench.axes(f"The order of the network MSDs (11.178) at μσ² = {step:g}", "figure-11.8", 3)
    for ax, (title, regions) in zip(axes, panels.items()):
        ax.pcolormesh(a, b, regions, cmap=ListedColormap(colours), vmin=-0.5, vmax=len(REGIONS) - 0.5)
        ax.plot([0, 1], [0, 1], ":", color="white")
        ax.set(title=title, xlabel="a", ylabel="b", aspect="equal")
    handles = [Patch(color=colour, label=name) for colour, name in zip(colours, REGIONS)]
    axes[-1].legend(handles=handles, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
    bench.table(result)
    bench.report.tables["table-regions"] = {
        name: {f"{title} (%)": 100 * np.mean(regions == i) for title, regions in panels.items()}
        for i, name in enumerate(REGIONS)
    }
    wrong, share = uneven != book, "% of the points where it fails"
    bench.claim("The regions (11.251) hold where a = b.", share, 100 * wrong.diagonal().mean())
    bench.claim("They hold for every a and b.", share, 100 * wrong.mean())
    bench.claim(
        "ATC is best for every a and b.", share, 100 * np.mean(two_agent_msd(a, b, step, noise).argmin(0) > 0)
    )
    claim = "Consensus is unstable in the mean just where a + b > 2 (1 - mu sigma_u^2)."
    bench.claim(claim, share, 100 * np.mean((uneven == len(ORDERS)) != (book == len(ORDERS))))


def small_steps(bench: Bench) -> None:
    (problem, *_), found = bench.sweep("msd", [0.01, 0.03, 0.1, 0.3, 1])
    cost = problem.cost
    level = decibels(problem.mu[0] * cost.dim / cost.h * problem.perron**2 @ cost.noise_variance)
    claim = "For a small step size ATC's MSD is mu M (p_1^2 s_1 + p_2^2 s_2) (11.256)."
    bench.close(claim, found["measured"][0, 0], level)
