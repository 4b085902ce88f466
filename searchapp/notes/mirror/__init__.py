"""The one-way mirror of The Mind."""
