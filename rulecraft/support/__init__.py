"""What any program needs: threads, compiled loops, atomic files, options and listings."""
