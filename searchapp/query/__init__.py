"""What can be asked: the Query, and the parameters of each request."""
