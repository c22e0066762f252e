"""Running each kind of export on rows."""
