"""What iterative solvers share: the loop, its history, the stopping rules and their messages."""
