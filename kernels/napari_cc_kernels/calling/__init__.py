"""The rules that hold for every operation: array kinds, axes, devices and memory."""
