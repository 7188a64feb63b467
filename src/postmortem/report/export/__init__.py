"""An executed notebook as one HTML file that makes no request, or as Markdown."""
