"""Write the site's files, and run MkDocs on them."""
