"""gossipy at its quickest: in a round each agent pushes its model to one neighbour, which merges it and takes a step.

Prints the agent steps a second. Nothing is evaluated.
"""

import sys
import time
from unittest.mock import MagicMock

import torch
from sklearn.datasets import load_digits

from benchmarks.models import BATCH, MU, network

sys.modules["torchvision"] = MagicMock()  # it serves only to download data sets

from gossipy.core import AntiEntropyProtocol, StaticP2PNetwork  # noqa: E402
from gossipy.data import DataDispatcher  # noqa: E402
from gossipy.data.handler import ClassificationDataHandler  # noqa: E402
from gossipy.model import TorchModel  # noqa: E402
from gossipy.model.handler import TorchModelHandler  # noqa: E402
from gossipy.node import GossipNode  # noqa: E402
from gossipy.simul import GossipSimulator  # noqa: E402


class Net(TorchModel):
    def __init__(self):
        super().__init__()
        self.layers = network()

    def init_weights(self):
        pass

    def forward(self, x):
        return self.layers(x)


agents, rounds = map(int, sys.argv[1:])
X, y = load_digits(return_X_y=True)
table = ClassificationDataHandler(torch.tensor(X / 16, dtype=torch.float32), torch.tensor(y), test_size=0)
data = DataDispatcher(table, agents, eval_on_user=False)
loss = torch.nn.functional.cross_entropy
handler = TorchModelHandler(Net(), torch.optim.SGD, {"lr": MU}, loss, local_epochs=0, batch_size=BATCH)
nodes = GossipNode.generate(data, StaticP2PNetwork(agents), handler, round_len=1, sync=True)
simulator = GossipSimulator(nodes, data, delta=1, protocol=AntiEntropyProtocol.PUSH)
simulator.init_nodes()
start = time.perf_counter()
simulator.start(rounds)
print(agents * rounds / (time.perf_counter() - start))
