"""This room holds what a pathologist's pages are made of: the search, a case, pictures, grades and forms."""
