"""`python main.py`, which is the same as the project's command."""

from app.cli.commands import main

__all__ = ["main"]

if __name__ == "__main__":
    main()
