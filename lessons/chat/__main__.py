import argparse
import sys

import agent
from lessons import chat, demo_of

parser = argparse.ArgumentParser(description="Chat. Type /help for the commands.")
chat.add_flags(parser)
sys.exit(agent.main(run=chat.converse, parser=parser, needs_question=False, demo=demo_of("chat")))
