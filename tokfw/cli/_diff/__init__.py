"""What `tokfw diff` finds: how two tokenizers are made, and what they do to texts."""
