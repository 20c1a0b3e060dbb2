"""Imports a recognition study's photographs."""
