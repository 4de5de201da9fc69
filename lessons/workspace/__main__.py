import sys

from lessons.workspace import _main

sys.exit(_main())
