"""Examples 11.11 to 11.13: diffusion against consensus, and both against learning alone."""

import numpy as np

from adaptnet.analysis.theory.eigenmodes import eigenmodes
from adaptnet.book.regions import ORDERS, REGIONS, book_regions, true_regions, two_agent_msd
from adaptnet.book.runner import DISTRIBUTED, ExampleRunner, levels
from adaptnet.display.figures.book import mode_shares, region_maps
from adaptnet.display.figures.style import decibels
from adaptnet.errors import InputError

ALL = [*DISTRIBUTED, "non-cooperative"]


def mode_by_mode(runner: ExampleRunner) -> None:
    terms, large = (eigenmodes(runner.load(variant).experiment) for variant in ("", "-large-step"))
    _, result = runner.run()
    curves, ax = runner.axes("The MSD, and its terms (11.235-238) summed over the modes of H", panels=2)
    result.plot(curves)
    mode_shares(terms, ax)
    runner.table(result)
    atc, cta, consensus, alone = levels(result, of=ALL)
    runner.ordered("Measured, ATC <= CTA <= non-cooperative (11.230).", [atc, cta, alone])
    runner.ordered("Measured, ATC <= consensus (11.231).", [atc, consensus])
    radii = [result.summary["strategies"][name]["rate"]["spectral_radius"] for name in ALL]
    atc, cta, consensus, alone = np.array(radii, float)
    excess = [abs(atc - alone), abs(cta - alone), alone - consensus]
    claim = "B has one spectral radius for diffusion and alone, and no smaller one for consensus (11.225)."
    runner.claim(claim, "largest departure", excess, 1e-9)
    claim = "With 1 <= mu lambda_min(H) < 2, consensus is last of the four (11.233), in theory alone."
    runner.ordered(claim, decibels(large.sum(["a_mode", "h_mode"]).loc[["atc", "cta", ALL[3], "consensus"]]))


def two_agents(runner: ExampleRunner) -> None:
    problem, result = runner.run()
    if problem.agents != 2:
        raise InputError(f"network has {problem.agents} agents, but Figure 11.8 is about two. Give two.")
    step = problem.mu[0] * problem.cost.power[0] / problem.cost.h
    noise = problem.cost.noise_variance
    a, b = np.meshgrid(*[(np.arange(199) + 0.5) / 199] * 2)  # a prime count keeps off the borders
    book = book_regions(a, b, step)
    even, uneven = (true_regions(two_agent_msd(a, b, step, s)) for s in (np.ones(2), noise))
    panels = {
        "the book": book,
        "true, equal noise": even,
        f"true, noise {noise[0]:g} and {noise[1]:g}": uneven,
    }
    axes = runner.axes(f"The order of the network MSDs (11.178) at μσ² = {step:g}", "figure-11.8", 3)
    region_maps(a, b, panels, REGIONS, axes)
    runner.table(result)
    runner.report.tables["table-regions"] = {
        name: {f"{title} (%)": 100 * np.mean(regions == i) for title, regions in panels.items()}
        for i, name in enumerate(REGIONS)
    }
    wrong = uneven != book
    share = "% of the points where it fails"
    runner.claim("The regions (11.251) hold where a = b.", share, 100 * wrong.diagonal().mean())
    runner.claim("They hold for every a and b.", share, 100 * wrong.mean())
    runner.claim(
        "ATC is best for every a and b.", share, 100 * np.mean(two_agent_msd(a, b, step, noise).argmin(0) > 0)
    )
    claim = "Consensus is unstable in the mean just where a + b > 2 (1 - mu sigma_u^2)."
    runner.claim(claim, share, 100 * np.mean((uneven == len(ORDERS)) != (book == len(ORDERS))))


def small_steps(runner: ExampleRunner) -> None:
    (problem, *_), found = runner.sweep("msd", [0.01, 0.03, 0.1, 0.3, 1])
    cost = problem.cost
    level = decibels(problem.mu[0] * cost.dim / cost.h * problem.perron**2 @ cost.noise_variance)
    claim = "For a small step size ATC's MSD is mu M (p_1^2 s_1 + p_2^2 s_2) (11.256)."
    runner.close(claim, found["measured"][0, 0], level)
