from torch import nn


class Net(nn.Sequential):
    def __init__(self, hidden=32):
        super().__init__(nn.Flatten(), nn.Linear(64, hidden), nn.ReLU(), nn.Linear(hidden, 10))
