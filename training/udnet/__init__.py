"""Saleh, Sheaves, Jerry and Rahimi Azghadi: Adaptive Uncertainty Distribution (UDnet)."""
