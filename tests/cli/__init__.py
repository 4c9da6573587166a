"""Tests that run the command."""
