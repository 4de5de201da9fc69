"""The course. Each chapter is a file that holds its task and its stages."""

from lessons.check import coding, context, loop, trust

CHAPTERS = (loop.CHAPTER, coding.CHAPTER, context.CHAPTER, trust.CHAPTER)
