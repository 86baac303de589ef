"""Settling the changes whose writers died."""
