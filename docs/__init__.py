"""The manual, installed as `auditfolio.docs`: result pages quote its methods."""
