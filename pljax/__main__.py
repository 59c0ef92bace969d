from pljax.cli import main

raise SystemExit(main())
