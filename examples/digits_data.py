"""Writes scikit-learn's digits (from the UCI repository, by Alpaydin and Kaynak) beside this file."""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

digits = load_digits()
np.savez(Path(__file__).with_name("digits.npz"), images=digits.images, digit=digits.target)
