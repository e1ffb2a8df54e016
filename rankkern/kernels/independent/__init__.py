"""`adjacent-independent`: each item walks on the places by itself."""
