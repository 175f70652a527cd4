"""The names that `import adaptnet` offers."""

from adaptnet.agents.checks import check_strategy
from adaptnet.agents.costs.custom import Cost
from adaptnet.agents.strategies.adaptive import AdaptiveATC
from adaptnet.agents.strategies.book import ATC, CTA, Centralized, Consensus, General, NonCooperative
from adaptnet.agents.strategies.corrected import EXTRA, ExactDiffusion, GradientTracking, PushSum
from adaptnet.agents.strategies.frugal import CHOCO, LocalSteps
from adaptnet.agents.strategy import Strategy
from adaptnet.analysis.theory.eigenmodes import eigenmodes
from adaptnet.api import predict, run
from adaptnet.book.reproduce import reproduce
from adaptnet.description import describe
from adaptnet.errors import InputError, RunError
from adaptnet.live.run import Live
from adaptnet.orchestrator.placement import Local, Ray
from adaptnet.orchestrator.standby import keep_actors, release_actors
from adaptnet.reporting.report import report
from adaptnet.result import Result, load_result
from adaptnet.resuming import resume
from adaptnet.settings.clock import Clock
from adaptnet.settings.cost import LeastSquares, Logistic
from adaptnet.settings.data import Data
from adaptnet.settings.experiment import Experiment
from adaptnet.settings.file import load_experiment
from adaptnet.settings.links import Links
from adaptnet.settings.network import Network
from adaptnet.sweeps.running import sweep

__all__ = [
    "ATC",
    "CHOCO",
    "CTA",
    "EXTRA",
    "AdaptiveATC",
    "Centralized",
    "Clock",
    "Consensus",
    "Cost",
    "Data",
    "ExactDiffusion",
    "Experiment",
    "General",
    "GradientTracking",
    "InputError",
    "LeastSquares",
    "Links",
    "Live",
    "Local",
    "LocalSteps",
    "Logistic",
    "Network",
    "NonCooperative",
    "PushSum",
    "Ray",
    "Result",
    "RunError",
    "Strategy",
    "check_strategy",
    "describe",
    "eigenmodes",
    "keep_actors",
    "load_experiment",
    "load_result",
    "predict",
    "release_actors",
    "report",
    "reproduce",
    "resume",
    "run",
    "sweep",
]
