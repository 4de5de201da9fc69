import sys

from lessons.streaming import main

sys.exit(main())
