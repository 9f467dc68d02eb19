"""The files beside the job store, and whether the two agree."""
