"""Every room may use these: errors, reasons and warnings, array types, and safe files."""
