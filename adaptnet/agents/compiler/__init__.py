"""From the trace of a step to machine code."""
