"""Everything but actors works without what Windows lacks, and from an install that cannot be written to."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pytest
from cases import run_local, small

import adaptnet as an
from adaptnet.agents.kernels.keyed_random import KeyedRandom

ROOT = Path(__file__).parents[1]
# Each line of standard input is a command. psutil has a backend for each system, so it loads first.
AS_ON_WINDOWS = """
import errno, json, os, signal, sys
import psutil

for module in ("fcntl", "resource", "ray", "pymetis"):
    sys.modules[module] = None
for name in ("pthread_kill", "pthread_sigmask", "SIGKILL", "SIGSTOP", "SIGHUP", "SIGALRM", "setitimer"):
    delattr(signal, name)
for name in ("sched_getaffinity", "killpg", "getpgid"):
    delattr(os, name)
os.process_cpu_count = os.cpu_count  # as it is where there is no affinity
open_anything, sync_anything = os.open, os.fsync

def open_files_only(path, flags, *more, **options):
    if os.path.isdir(path) and not options:
        raise PermissionError(errno.EACCES, "Permission denied")
    return open_anything(path, flags, *more, **options)

def sync_writable_only(descriptor):
    os.write(descriptor, b"")
    sync_anything(descriptor)

os.open, os.fsync = open_files_only, sync_writable_only

from adaptnet.cli.main import main

for line in sys.stdin:
    sys.argv[1:] = json.loads(line)
    try:
        main()
    except SystemExit as exit:
        print("exit", exit.code)
"""


def as_on_windows(folder, *commands):
    return subprocess.run(
        [sys.executable, "-c", AS_ON_WINDOWS],
        input="".join(json.dumps(command.split()) + "\n" for command in commands),
        capture_output=True,
        cwd=folder,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},  # that of a pipe there
        encoding="cp1252",
        check=True,
    )


def test_the_commands_need_no_fcntl_posix_signals_ray_or_metis(tmp_path):
    (tmp_path / "names.csv").write_text("from,to\n東京,서울\n서울,Rome\n", encoding="utf-8")
    short = "--set trials=2 --set rounds=50"
    done = as_on_windows(
        tmp_path,
        "--help",
        "init",
        f"run experiment.toml {short} --out first",
        "report first",
        "resume first",
        "theory experiment.toml",
        "graph names.csv --set network.rule=averaging",
        "trace experiment.toml --local",
        f"sweep experiment.toml {short} --set sweep.mu=[0.01,0.02]",
        # Large enough for threads to share the agents, which METIS would have partitioned.
        "run experiment.toml --local --no-theory --set network.agents=12000 --set trials=1 --set rounds=1000",
        "run experiment.toml --actors 2",
    )
    assert re.findall(r"exit (.*)", done.stdout) == ["2"], done.stderr
    assert (
        done.stderr.count("Actors need Ray, which is not installed, so the agents run in this process") == 1
    )
    assert done.stderr.endswith("Use --local or adaptnet.Local(), which gives the same results.\n")
    here = run_local(an.load_experiment(tmp_path / "experiment.toml", dict(trials=2, rounds=50)))
    np.testing.assert_array_equal(an.load_result(tmp_path / "first").data.w, here.data.w)
    assert not list(tmp_path.rglob(".*"))


def test_a_run_that_began_on_actors_resumes_without_them(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("adaptnet.orchestrator.rounds.Simulation.run", interrupt)
    with pytest.raises(KeyboardInterrupt):
        an.run(small(), an.Ray(3), out=tmp_path / "out")
    monkeypatch.undo()
    assert "exit" not in as_on_windows(tmp_path, "resume out").stdout
    np.testing.assert_array_equal(an.load_result(tmp_path / "out").data.w, run_local(small()).data.w)


def test_kernels_compile_where_neither_the_install_nor_the_home_folder_can_be_written(tmp_path):
    shutil.copytree(ROOT / "adaptnet", tmp_path / "adaptnet", ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [path for path in tmp_path.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()  # a file in its way stops even root
    (tmp_path / "home").touch()
    (tmp_path / "temp").mkdir()
    env = dict(HOME=str(tmp_path / "home"), TMPDIR=str(tmp_path / "temp"))
    script = "from adaptnet.agents.kernels.keyed_random import *; import adaptnet, numpy; "
    script += "print(adaptnet.__file__, KeyedRandom(0, numpy.arange(1), range(1)).normal(1).item())"
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=env, text=True
    ).split()
    assert printed[0].startswith(str(tmp_path))
    assert float(printed[1]) == KeyedRandom(0, np.arange(1), range(1)).normal(1).item()
    assert not any((tmp_path / "temp").iterdir())


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = (
        project["dependencies"]
        + project["optional-dependencies"]["optimal"]
        + project["optional-dependencies"]["torch"]
    )
    declared = {re.match(r"[\w-]+", line)[0] for line in requirements} | {
        "pydantic-core"
    }  # pydantic pins that
    imported = set()
    for path in (ROOT / "adaptnet").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
    distributions = packages_distributions()
    needed = {
        distributions.get(name, [name])[0] for name in imported - {"adaptnet", *sys.stdlib_module_names}
    }
    assert {name.lower().replace("_", "-") for name in needed} - declared == set()
