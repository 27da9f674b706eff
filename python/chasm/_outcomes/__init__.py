"""Relates a study's columns to an outcome, and to the site."""
