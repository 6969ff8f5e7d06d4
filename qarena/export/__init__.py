"""A table as one file: a bot, ONNX, JSON or columns."""
