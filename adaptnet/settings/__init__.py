"""What users write: the experiment and its sections, checked before any work starts."""
