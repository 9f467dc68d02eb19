"""What has come from other systems, and what is still to go to them."""
