"""The theory by dense matrices: a strategy's linear system, and its moments."""
