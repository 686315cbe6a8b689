"""Reading points from users' files, and writing them back in the same convention."""
