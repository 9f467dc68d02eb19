"""These modules fit a model's decision rule to a site. The networks and trees stay as they are."""
