"""The course: each chapter's stages, and the rules that a request must keep."""
