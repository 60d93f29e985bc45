"""Threads, kernels, random draws and linear algebra. Arrays only."""
