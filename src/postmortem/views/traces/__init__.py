"""What traces show: a bad one beside a typical one, and where their time goes."""
