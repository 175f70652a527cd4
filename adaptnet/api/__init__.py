"""What `import adaptnet` is for: run, predict and describe, and what they return."""
