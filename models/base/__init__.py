"""What every room may use: errors, reasons and warnings, array types, and safe files."""
