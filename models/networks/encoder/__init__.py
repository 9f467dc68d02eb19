"""The `encoder` recipe sends tiles through a frozen pretrained encoder, and runs heads on their features."""
