"""See a run as one web page, step by step, as the model saw it.

Problem: a trace scrolls away, is too small for a projector, and is hard to hand to a colleague.
Idea:    a run is a list of requests and their responses. Put each request beside the one before,
         and you can see what is new and what is sent again.
Try:     python -m lessons.view --demo               (no key)
         python -m lessons.view fixes-a-bug          (no key: a real run that ships here)
         python -m lessons.view --run agent.py "What is 1234 * 5678?"
Watch:   the bars. Each step sends all that the last one did, and a little more.

saved.py reads the requests out of a file, and relay.py keeps those of a running program. page.py
puts them into page.html. In the browser, steps.js compares them and page.js draws them.
"""
