"""These modules run the Dask workers that do the work, on this machine or on several."""
