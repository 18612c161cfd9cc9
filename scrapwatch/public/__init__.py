"""What programs are given: types that the manual lists, and how results become them."""
