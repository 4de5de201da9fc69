"""Grade an agent that you write yourself, from a blank file to a small Claude Code.

Problem: an agent can look right for weeks, until a model makes two calls at once, or a bad one.
Idea:    a server sees all that an agent does. So this lesson runs a mock server, whose scripted
         model does such things. Each stage is one short conversation with your program.
Try:     python -m lessons.check --demo                 (no key)
         python -m lessons.check lessons/first.py       (no key)
         python -m lessons.check my_agent.py --watch    (no key: the course, a stage at a time)
         python -m lessons.check my_agent.py --live     (your real model, after chapter 2)
Watch:   first.py fails three stages, since it has no error handling. Fix that in a copy.
"""
