"""Steps that are smooth but not linear, by linearisation at their steady state."""
