"""The opening schedule: the holes that penetrating services need, and their reviews."""
