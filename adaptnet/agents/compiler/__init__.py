"""From a strategy's step to its schedule of messages, and to a tape that compiled code runs."""
