"""Training for uw_enhance's models. Installed as `uw_enhance_training`; needs `[train]`."""
