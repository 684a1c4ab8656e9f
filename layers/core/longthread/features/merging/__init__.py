"""Moving all of one resource into another, as when a visitor signs in."""
