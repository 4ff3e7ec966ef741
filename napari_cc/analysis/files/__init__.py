"""What is written to disk: tables, images, stores and recipes."""
