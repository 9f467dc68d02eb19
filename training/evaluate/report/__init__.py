"""What `evaluate` writes: the report, its plots, and the slides to look at again."""
