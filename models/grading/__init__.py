"""From the patches' scores to a core's grade, length, foci and heat maps."""
