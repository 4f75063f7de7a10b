"""Our own model: a small network that predicts a colour field."""
