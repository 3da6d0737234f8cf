"""Numbers and a domain's names as words, and words as safe Markdown."""
