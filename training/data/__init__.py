"""This room reads labelled tissue and tables of grades, as labs keep them."""
