"""Real incidents with known causes, recorded from small Java and Python services.

``harness`` runs programs and captures evidence, ``runtime`` is the web framework those programs
share, and ``sets`` holds the cases. The answers are model-labelled.
"""
