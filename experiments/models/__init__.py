"""Models, whether trained by auditfolio or supplied by the user, behind one interface: `Model`."""
