"""Running exported JavaScript, Java and C, each under a driver in a process of its own."""
