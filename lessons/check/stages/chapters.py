"""The course. Each chapter is a file that holds its stages, and each stage holds its task."""

from lessons.check.stages import coding, context, daily, loop, trust

CHAPTERS = (loop.CHAPTER, coding.CHAPTER, context.CHAPTER, trust.CHAPTER, daily.CHAPTER)
STAGES = {stage.number: stage for chapter in CHAPTERS for stage in chapter.stages}
