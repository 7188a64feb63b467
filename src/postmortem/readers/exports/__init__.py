"""What log platforms, pagers and chats export: records around a line, or about a moment."""
