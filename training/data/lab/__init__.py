"""The words of a lab's tables: their cells, headings and diagnoses."""
