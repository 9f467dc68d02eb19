"""These modules keep the files beside the job store, and check that the two are consistent."""
