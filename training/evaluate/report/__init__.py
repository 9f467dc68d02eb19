"""These modules write the report of `evaluate`, its plots, and the slides to look at again."""
