"""Fills the templates in page/. Every value is escaped on its way in."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomlkit
from jinja2 import Environment, PackageLoader, StrictUndefined

from adaptnet.api.result import Result
from adaptnet.display.tables import run as tables
from adaptnet.display.tables.data import data_tables
from adaptnet.display.tables.html import as_html
from adaptnet.display.tables.sweep import render
from adaptnet.display.text import counted
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.experiment.summary import has_msd, is_measured
from adaptnet.io.progress import tell
from adaptnet.reporting import charts, words
from adaptnet.reporting.replay import NoReplay, record, stored_experiment
from adaptnet.reporting.sweep import sweep_figures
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
        curves=list(charts.curves(result)),
        agents=list(charts.agents(result)),
        traffic=list(charts.traffic(result)),
        levels=as_html(
            *tables.level_tables(summary),
            *([tables.rate_table(summary)] if has_msd(summary) else []),
            *tables.readings([summary]),
        ),
        groups=as_html(*(tables.group_tables(summary) if has_msd(summary) else [])),
        totals=as_html(tables.traffic_table(summary), *tables.pace_tables(summary)),
        fit=as_html(*data_tables(summary)),
        replay=replay,
        excuse=excuse,
        command="run" if is_measured(summary) else "theory",
        settings=_toml(json.loads(attributes["experiment"])),
        versions=json.loads(attributes["versions"]),
    )


def sweep_page(result: SweepResult, settings: dict[str, Any], name: str) -> str:
    summary = result.summary
    cases = [(label, one) for point in summary["points"] for label, one in point["strategies"].items()]
    notes = [(label, remark) for label, one in cases for remark in tables.remarks(one)]
    return _filled(
        "sweep.html",
        name=name,
        summary=summary,
        has_msd=any(map(has_msd, summary["points"])),
        headline=words.headline([one for _, one in cases], "case", "cases"),
        notes=list(dict.fromkeys(notes)),
        charts=[
            charts.chart(charts.CAPTIONS.get(stem) or f"MSD {stem[4:].replace('-', ' ')}", one)
            for stem, one in sweep_figures(result)
        ],
        points=as_html(*render(summary).renderables, *tables.readings(summary["points"])),
        command="sweep --theory" if summary["theory_only"] else "sweep",
        settings=_toml(settings),
        versions={},
    )


def _toml(settings: dict[str, Any]) -> str | None:
    return tomlkit.dumps(settings) if len(json.dumps(settings)) <= MOST_SETTINGS else None


def _filled(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("adaptnet.reporting", "page"), autoescape=True, undefined=StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    helpers = dict(words=words, remarks=tables.remarks, counted=counted, version=version("adaptnet"))
    return environment.get_template(template).render(helpers | values)
