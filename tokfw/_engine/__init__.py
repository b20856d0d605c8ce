"""The compiled copies of `_pipeline` and `_decoding`. docs/architecture.md explains them."""
