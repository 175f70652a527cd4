"""The settings of a PyTorch module as a cost. PyTorch itself is imported only once one is built."""

from importlib.util import find_spec
from typing import Any, Literal

import numpy as np

from adaptnet.agents.costs.protocol import AgentCosts, CostOptions
from adaptnet.errors import InputError


class TorchOptions(CostOptions):
    """Any `torch.nn.Module` on [data]. Its trainable parameters, laid end to end, are the iterate.

    `module` is a class or a function, which is called with `options` under the seed, or "my_file:Net" for one. A module
    that is already made keeps its parameters. `loss` is "cross-entropy", "mse", the name of another loss of `torch.nn`,
    or a function (outputs, targets). `classifies` says whether the target is a class, where the loss does not tell.
    The cost holds (rho/2) |w|^2.
    """

    is_model = True

    kind: Literal["torch"] = "torch"
    module: Any
    options: dict[str, Any] | None = None
    loss: Any = "cross-entropy"
    classifies: bool | None = None
    rho: float = 0.0

    def model_post_init(self, context: Any, /) -> None:
        if not find_spec("torch"):
            raise InputError(
                "cost.kind = \"torch\" needs PyTorch. Install it with: pip install 'adaptnet[torch]'"
            )
        if self.rho < 0:
            raise InputError(f"cost.rho = {self.rho:g}: give 0 or more.")

    def build(self, agents: int, groups: np.ndarray | None, seed: int) -> AgentCosts:
        raise InputError('cost.kind = "torch" learns from a table or from arrays. Add a [data] section.')
