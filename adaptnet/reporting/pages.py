"""Fills the templates in page/. Every value is escaped on its way in."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomlkit
from jinja2 import Environment, PackageLoader, StrictUndefined

from adaptnet.analysis.dataset import graph_of
from adaptnet.api.result import Result
from adaptnet.display import words
from adaptnet.display.figures.agent_levels import agent_levels, liars_in
from adaptnet.display.figures.network import MOST_NAMED
from adaptnet.display.ranking import best_sentence, cases_of
from adaptnet.display.tables import details
from adaptnet.display.tables import run as tables
from adaptnet.display.tables.agents import agent_table
from adaptnet.display.tables.data import data_sentences, fit_tables
from adaptnet.display.tables.html import as_html
from adaptnet.display.tables.sweep import cases_in, point_tables
from adaptnet.display.text import counted
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.experiment.summary import has_msd, is_measured
from adaptnet.io.progress import tell
from adaptnet.reporting import charts
from adaptnet.reporting.replay import NoReplay, record, stored_experiment
from adaptnet.sweeps.result import SweepResult

MOST_SETTINGS = 500_000  # characters; a large graph or matrix that came from memory takes more


def run_page(
    result: Result,
    experiment: Experiment | None,
    folder: Path | None,
    with_replay: bool,
    trust: bool,
    progress: bool,
) -> str:
    summary = result.summary
    attributes = result.data.attrs
    strategies = summary["strategies"]
    replay, excuse = None, "It was left out on request."
    if is_measured(summary) and with_replay:
        try:
            replay = record(result, experiment or stored_experiment(result, folder or Path(), trust))
        except NoReplay as reason:
            excuse = str(reason)
            tell(f"The page has no replay. {excuse}", progress)
    return _filled(
        "run.html",
        name=folder.resolve().name if folder else "",
        summary=summary,
        is_measured=is_measured(summary),
        has_msd=has_msd(summary),
        headline=words.headline(list(strategies.values()), "strategy", "strategies"),
        best=best_sentence(cases_of(summary)),
        overview=as_html(tables.main_table(summary), *tables.reference_lines([summary])),
        curves=list(charts.curves(result)),
        agents=list(charts.agents(result)),
        traffic=list(charts.traffic(result)),
        levels=as_html(*details.level_tables(summary)),
        files=as_html(*tables.readings([summary])),
        each_agent=_agent_table(result),
        groups=as_html(*details.group_tables(summary)),
        totals=as_html(details.traffic_table(summary), *details.pace_tables(summary)),
        fit=as_html(*data_sentences(summary), *fit_tables(summary)),
        replay=replay,
        excuse=excuse,
        command="run" if is_measured(summary) else "theory",
        settings=_toml(json.loads(attributes["experiment"])),
        versions=json.loads(attributes["versions"]),
    )


def sweep_page(result: SweepResult, settings: dict[str, Any], name: str) -> str:
    summary = result.summary
    cases = cases_in(summary["points"])
    return _filled(
        "sweep.html",
        name=name,
        summary=summary,
        has_msd=any(map(has_msd, summary["points"])),
        headline=words.headline([case.strategy for case in cases], "case", "cases"),
        best=best_sentence(cases),
        notes=[(case.name, remark) for case in cases for remark in tables.remarks(case.strategy)],
        charts=[
            charts.chart(charts.CAPTIONS.get(stem) or f"MSD {stem[4:].replace('-', ' ')}", one)
            for stem, one in result.figures(is_narrow=True)
        ],
        points=as_html(*point_tables(summary)),
        files=as_html(*tables.readings(summary["points"])),
        command="sweep --theory" if summary["theory_only"] else "sweep",
        settings=_toml(settings),
        versions={},
    )


def _agent_table(result: Result) -> str:
    data = result.data
    if data.sizes["agent"] > MOST_NAMED or not has_msd(result.summary):
        return ""
    return as_html(agent_table(graph_of(data).names, agent_levels(data, result.summary), liars_in(data)))


def _toml(settings: dict[str, Any]) -> str | None:
    return tomlkit.dumps(settings) if len(json.dumps(settings)) <= MOST_SETTINGS else None


def _filled(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("adaptnet.reporting", "page"), autoescape=True, undefined=StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    helpers = dict(
        words=words,
        remarks=tables.remarks,
        counted=counted,
        msd_key=tables.MSD_KEY,
        version=version("adaptnet"),
    )
    return environment.get_template(template).render(helpers | values)
