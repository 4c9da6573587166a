"""The tests of sightline."""
