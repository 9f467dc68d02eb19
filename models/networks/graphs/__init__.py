"""The OpenVINO graph of a bundle's network: read from its files, and made safe for bfloat16."""
