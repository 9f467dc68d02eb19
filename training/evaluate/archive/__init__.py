"""These modules join a lab's diagnoses to the results that `analyze` has stored."""
