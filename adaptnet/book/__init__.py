"""The examples of chapter 11 of Sayed, "Adaptation, Learning, and Optimization over Networks" (2014)."""
