"""Reporting to an LIS in HL7 version 2."""
