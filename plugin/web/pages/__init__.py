"""The pages that people see, one blueprint each."""
