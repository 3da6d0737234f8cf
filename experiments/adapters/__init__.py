"""Open a user's model and call it, as the users of its library would.

This package runs wherever the model does: in the audit's process, or in the model's own environment. There it
is loaded under another name, beside whatever is installed. So it keeps to these rules:

- It runs on Python 3.8, and its imports within auditfolio are relative.
- Of auditfolio, it imports only `errors`, `extras` and `user_code`.
- It imports a library only for a model that has it. Even NumPy and pandas may be absent.
"""
