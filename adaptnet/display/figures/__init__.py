"""Figures. Matplotlib is slow to import, so these modules are imported where they are used."""
