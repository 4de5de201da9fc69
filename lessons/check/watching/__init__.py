"""--watch: take the course a stage at a time, on one screen."""
