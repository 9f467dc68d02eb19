"""This room holds the pages that people see, one blueprint each."""
