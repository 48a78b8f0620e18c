"""The effects of a run: settings, devices, the host loop, files and reports."""
