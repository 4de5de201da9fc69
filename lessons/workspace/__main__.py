import sys

from lessons.workspace import main

sys.exit(main())
