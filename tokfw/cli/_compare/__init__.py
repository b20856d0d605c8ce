"""The parts of `tokfw compare`: taking the figures, and showing them."""
