import sys

from lessons.assistant import main

sys.exit(main())
