"""From a complete slide to its result, and from results to a case's summary."""
