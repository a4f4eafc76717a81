"""The addresses that the pages ask for."""
