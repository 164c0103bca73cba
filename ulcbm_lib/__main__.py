from ulcbm_lib.app.cli import main

raise SystemExit(main())
