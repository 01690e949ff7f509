"""A device as users see it, with its arrays and its pooled memory."""
