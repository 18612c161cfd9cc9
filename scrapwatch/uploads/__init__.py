"""Files that people drop on a page: reading them, searching them, and keeping them as a line."""
