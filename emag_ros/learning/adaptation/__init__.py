"""`emag adapt`: from a workstation's recordings to its own models, and a report on them."""
