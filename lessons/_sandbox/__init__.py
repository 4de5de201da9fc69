"""The plumbing behind sandbox.py: what to hide, what git holds, and the backup."""
