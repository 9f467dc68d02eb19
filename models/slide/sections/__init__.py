"""These are the steps from a mask of tissue to cores and their serial sections."""
