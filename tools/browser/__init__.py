"""Driving a real browser."""
