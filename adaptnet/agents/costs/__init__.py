"""The costs that agents learn from, and the data behind them."""
