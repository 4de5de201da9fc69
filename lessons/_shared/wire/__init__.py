"""What goes to a model and comes back: the connection, valid histories, token counts."""
