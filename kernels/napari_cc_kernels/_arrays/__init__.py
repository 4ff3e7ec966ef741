"""The rules that hold for every operation: array kinds, axes, arguments and devices."""
