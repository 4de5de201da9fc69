"""Helpers that several lessons use. None of them is a lesson."""
