"""Words: every reason as a sentence, and numbers, statements and instances as a reader meets them."""
