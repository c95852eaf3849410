"""Training and scoring the hand detector, and labelling footage for it."""
