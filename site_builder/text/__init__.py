"""Format numbers and a domain's names as text, and escape text for Markdown."""
