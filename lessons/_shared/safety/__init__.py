"""The guards on paths, secrets, saving, commands and consent. Each exists once."""
