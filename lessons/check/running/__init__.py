"""Run one learner's program through the stages, and report on it."""
