"""This room reads the tables that people type, and writes tables for spreadsheets."""
