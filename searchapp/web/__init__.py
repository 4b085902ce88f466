"""The web layer: one module a provider, and the fallback between them."""
