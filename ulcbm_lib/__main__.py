from ulcbm_lib.run.cli import main

raise SystemExit(main())
