"""The five questions, asked of what the rules observed."""
