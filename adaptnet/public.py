"""The names that `import adaptnet` offers."""

from adaptnet.agents.strategies import ATC, CTA, Centralized, Consensus, General, NonCooperative
from adaptnet.agents.strategy import Strategy
from adaptnet.analysis.eigenmodes import eigenmodes
from adaptnet.api import predict, run
from adaptnet.book.reproduce import reproduce
from adaptnet.description import describe
from adaptnet.errors import InputError, RunError
from adaptnet.orchestrator.placement import Local, Ray
from adaptnet.result import Result, load_result
from adaptnet.resuming import resume
from adaptnet.settings.clock import Clock
from adaptnet.settings.cost import LeastSquares, Logistic
from adaptnet.settings.experiment import Experiment
from adaptnet.settings.file import load_experiment
from adaptnet.settings.links import Links
from adaptnet.settings.network import Network
from adaptnet.sweeps.running import sweep

__all__ = [
    "ATC",
    "CTA",
    "Centralized",
    "Clock",
    "Consensus",
    "Experiment",
    "General",
    "InputError",
    "LeastSquares",
    "Links",
    "Local",
    "Logistic",
    "Network",
    "NonCooperative",
    "Ray",
    "Result",
    "RunError",
    "Strategy",
    "describe",
    "eigenmodes",
    "load_experiment",
    "load_result",
    "predict",
    "reproduce",
    "resume",
    "run",
    "sweep",
]
