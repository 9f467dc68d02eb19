"""A training run, from a cohort to a bundle and its model card."""
