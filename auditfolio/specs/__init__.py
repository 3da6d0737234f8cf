"""What each analysis and each trained model is. Nothing here imports a numerical library."""
