"""Files on disk: users' paths, spill files and journals."""
