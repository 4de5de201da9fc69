import sys

from lessons.streaming import _main

sys.exit(_main())
