"""Grade an agent that you write yourself, from a blank file to a small Claude Code.

Problem: an agent can look right for weeks, until a model makes two calls at once, or a bad one.
Idea:    a server sees all that an agent does. So this lesson plays the server, with a script
         for a model that does such things. Each stage is one short conversation with your program.
Try:     python -m lessons.check --demo              (no key, here or below)
         python -m lessons.check lessons/first.py
         python -m lessons.check my_agent.py --watch (chapter 1 of five, a stage at a time)
Watch:   three stages fail. first.py is an agent with no error handling: mend a copy.
"""
