"""Tables for the terminal, notebooks and reports."""
