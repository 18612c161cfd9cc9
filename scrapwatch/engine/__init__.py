"""What is done with a record once it is read: storing it, when a window runs, and what a window stores."""
