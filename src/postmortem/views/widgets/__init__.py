"""Views that answer to clicks in JupyterLab."""
