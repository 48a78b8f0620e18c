"""Simulators that JAX cannot compile, and the worker processes that step them.

Workers may run under another interpreter. So nothing here imports JAX, and all of it runs on Python 3.9.
"""
