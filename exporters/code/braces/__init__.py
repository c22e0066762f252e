"""What JavaScript, Java and C spell alike."""
