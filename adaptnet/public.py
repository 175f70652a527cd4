"""The names that `import adaptnet` offers."""

from adaptnet.agents.checks import check_strategy
from adaptnet.agents.costs.custom import Cost
from adaptnet.agents.strategies.adaptive import AdaptiveATC
from adaptnet.agents.strategies.bias_corrected import ADMM, EXTRA, ExactDiffusion, GradientTracking, PushSum
from adaptnet.agents.strategies.book import (
    ATC,
    CTA,
    AllReduce,
    Centralized,
    Consensus,
    General,
    NonCooperative,
)
from adaptnet.agents.strategies.compressed import CHOCO
from adaptnet.agents.strategies.local_steps import LocalSteps
from adaptnet.agents.strategies.multitask import Multitask
from adaptnet.agents.strategies.protocol import Strategy
from adaptnet.agents.strategies.robust_tracking import RobustTracking
from adaptnet.analysis.theory.eigenmodes import eigenmodes
from adaptnet.api.description import describe
from adaptnet.api.predict import predict
from adaptnet.api.result import Result, load_result
from adaptnet.api.run import run
from adaptnet.book.reproduce import reproduce
from adaptnet.designing.design import design
from adaptnet.errors import InputError, RunError
from adaptnet.experiment.file import load_experiment
from adaptnet.experiment.settings.attack import Attack
from adaptnet.experiment.settings.clock import Clock
from adaptnet.experiment.settings.cost import LeastSquares, Logistic, Softmax, Torch
from adaptnet.experiment.settings.data import Data
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.experiment.settings.links import Links
from adaptnet.experiment.settings.network.section import Network
from adaptnet.live.run import Live
from adaptnet.orchestrator.placement import Local, Ray
from adaptnet.orchestrator.ray.warm_pool import keep_actors, release_actors
from adaptnet.reporting.report import report
from adaptnet.resuming import resume
from adaptnet.sweeps.running import sweep
from adaptnet.teaching.checking import check_agent
from adaptnet.teaching.setups import agent_setups, private_ray

__all__ = [
    "ADMM",
    "ATC",
    "CHOCO",
    "CTA",
    "EXTRA",
    "AdaptiveATC",
    "AllReduce",
    "Attack",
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
    "Multitask",
    "Network",
    "NonCooperative",
    "PushSum",
    "Ray",
    "Result",
    "RobustTracking",
    "RunError",
    "Softmax",
    "Strategy",
    "Torch",
    "agent_setups",
    "check_agent",
    "check_strategy",
    "describe",
    "design",
    "eigenmodes",
    "keep_actors",
    "load_experiment",
    "load_result",
    "predict",
    "private_ray",
    "release_actors",
    "report",
    "reproduce",
    "resume",
    "run",
    "sweep",
]
