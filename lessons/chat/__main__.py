import sys

from lessons.chat import main

sys.exit(main())
