"""Hands the hosts their schedules, if agents go at their own pace."""

from adaptnet.experiment.activity import Activity
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.settings.experiment import MOST_ROUNDS
from adaptnet.orchestrator.hosts import HostGroup


class Schedules:
    """Those of all the strategies, from some round on. Without a timeout there are none."""

    def __init__(self, problem: Problem, round: int) -> None:
        self.schedulers = {}
        if problem.links.has_timeout:
            from adaptnet.clock.scheduler import Scheduler  # only such a run loads its kernels

            self.schedulers = {label: Scheduler(problem, label) for label in problem.strategies}
        for scheduler in self.schedulers.values():
            scheduler.skip_to(round)

    @property
    def longest_window(self) -> int:
        return min((one.longest_piece for one in self.schedulers.values()), default=MOST_ROUNDS)

    def hand_out(self, hosts: HostGroup, rounds: int) -> None:
        if self.schedulers:
            hosts.call("follow", [scheduler.advance(rounds) for scheduler in self.schedulers.values()])

    def activities(self) -> dict[str, Activity]:
        return {label: scheduler.activity() for label, scheduler in self.schedulers.items()}
