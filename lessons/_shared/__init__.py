"""What more than one lesson needs. CONTRIBUTING.md has the map."""
