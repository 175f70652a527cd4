"""Every table and figure. Tables are made from summaries, and figures from arrays."""
