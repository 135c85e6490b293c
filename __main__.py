"""`python -m chalkgrad` is the `chalkgrad` command."""

from .cli.main import main

raise SystemExit(main())
