"""What the nodes are made of: parameters, subscriptions, diagnostics and the lifecycle."""
