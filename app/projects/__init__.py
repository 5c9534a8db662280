"""Administers projects, their team rules and the server's users. It has no models of its own."""
