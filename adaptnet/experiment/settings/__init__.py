"""The sections of an experiment, as users write them."""
