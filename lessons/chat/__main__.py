import sys

from lessons.chat import _main

sys.exit(_main())
