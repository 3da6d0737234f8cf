"""Build the audit's website from the stored artifacts."""
