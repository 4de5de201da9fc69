"""Mock servers on loopback, for a script or a person that plays the model."""
