"""Messages and progress, on standard error. Results go to standard output."""

from rich.console import Console

# Without markup, brackets in users' file and class names stay text.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
