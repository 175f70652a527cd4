"""An experiment: a network, a cost, and the strategies to compare on them."""

from typing import Annotated, Any, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from adaptnet.agents.costs.custom import Cost
from adaptnet.agents.strategies.book import ATC
from adaptnet.agents.strategies.protocol import Strategy
from adaptnet.errors import InputError
from adaptnet.experiment.settings.attack import Attack
from adaptnet.experiment.settings.base import Settings
from adaptnet.experiment.settings.clock import Clock
from adaptnet.experiment.settings.cost import Torch, describe_cost, is_model, make_cost
from adaptnet.experiment.settings.data import Data
from adaptnet.experiment.settings.links import Links
from adaptnet.experiment.settings.network.section import SOURCES, Network
from adaptnet.experiment.settings.per_strategy import MuDecay
from adaptnet.experiment.settings.strategies import describe, make_strategy
from adaptnet.experiment.settings.sweep import assign, checked_sweep
from adaptnet.io.values import Checked, Flag, StepSize, Whole, as_whole, checked_initial

MOST_ROUNDS = 10**8
MODEL_DEFAULTS = dict(trials=1, rounds=1000)


class Experiment(Settings):
    """Everything that decides a run's results. Where it runs is chosen apart, and changes no bit.

    `mu` is the step size, per agent, and `initial` the first iterate. `trials` are Monte Carlo repetitions.
    `rounds="auto"` runs long enough to settle. All the `strategies` see the same data. `theory=False` only
    simulates. `sweep` holds the values that `adaptnet.sweep` tries, by each setting's dotted path.
    """

    network: Network
    cost: Annotated[Any, Checked(make_cost)] = Field(default_factory=lambda: make_cost({}))
    data: Data | None = None
    links: Links = Field(default_factory=Links)
    clock: Clock | None = None
    attack: Attack | None = None
    strategies: list[Strategy] = Field([ATC()], min_length=1)
    mu: StepSize = 0.01
    mu_decay: MuDecay | None = None
    initial: Annotated[Any, Checked(checked_initial)] = 0.0
    trials: Whole = Field(100, ge=1, le=10**6)
    rounds: Any = "auto"
    seed: Whole = Field(0, ge=0, lt=2**63)
    theory: Flag = True
    target_db: float | None = Field(None, gt=-3000, lt=3000)
    target_accuracy: float | None = Field(None, gt=0, le=1)
    sweep: Annotated[dict[str, list[Any]], Checked(checked_sweep)] = Field(default={}, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _borrow_a_swept_graph(cls, values: dict[str, Any]) -> dict[str, Any]:
        """If only the sweep names graphs, its first one serves as the base."""
        values = dict(values)
        sweep = checked_sweep(values.get("sweep", {}))
        for key in ("network", *(f"network.{source}" for source in SOURCES)):
            network = values.get("network", {})
            if key in sweep and isinstance(network, dict) and network.keys().isdisjoint(SOURCES):
                assign(values, key, sweep[key][0])
        return values

    @model_validator(mode="after")
    def _take_rows_in_order_once(self) -> Self:
        """Every trial would see the same rows."""
        if self.data and self.data.order == "file" and "trials" not in self.model_fields_set:
            vars(self)["trials"] = 1
        return self

    @model_validator(mode="after")
    def _suit_a_model(self) -> Self:
        """It is costly to train, and seldom has a steady state to wait for."""
        defaults: dict[str, Any] = dict(MODEL_DEFAULTS) if self.data and is_model(self.cost) else {}
        if self.clock and self.clock.seconds:
            defaults.pop("rounds", None)
        if isinstance(self.cost, Torch):
            defaults["initial"] = "module"
        vars(self).update({key: value for key, value in defaults.items() if key not in self.model_fields_set})
        if self.target_db is not None and self.target_accuracy is not None:
            raise InputError("target_db and target_accuracy are both given. Keep one.")
        return self

    @model_validator(mode="after")
    def _require_one_length(self) -> Self:
        if self.clock and self.clock.seconds and self.rounds != "auto":
            raise InputError(
                "rounds and clock.seconds are both given, and each is the length of the run. Keep one."
            )
        return self

    @field_validator("network", mode="before")
    @classmethod
    def _accept_a_bare_graph(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Network) else Network(value)

    @field_validator("rounds")
    @classmethod
    def _check_rounds(cls, value: Any) -> Any:
        value = as_whole(value)
        if value != "auto" and not (type(value) is int and 1 <= value <= MOST_ROUNDS):
            raise ValueError(f'give a whole number from 1 to {MOST_ROUNDS:,}, or "auto"')
        return value

    @field_validator("strategies", mode="before")
    @classmethod
    def _make_strategies(cls, value: Any) -> list[Strategy]:
        entries = value if isinstance(value, list | tuple) else [value]
        return [make_strategy(entry) for entry in entries]

    @field_serializer("strategies")
    def _describe_strategies(self, value: list[Strategy]) -> list[Any]:
        return [describe(strategy) for strategy in value]

    @field_serializer("cost", mode="wrap")
    def _describe_cost(self, value: Any, dump: Any) -> Any:
        return describe_cost(value) if isinstance(value, Cost) else dump(value)

    def as_dict(self) -> dict[str, Any]:
        """The settings as an experiment file would hold them, with the defaults and without the sweep."""
        return self.model_dump(mode="json", exclude_none=True)
