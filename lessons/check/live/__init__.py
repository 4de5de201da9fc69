"""--live: measure a learner's program on a real model."""
