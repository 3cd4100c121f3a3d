"""Settings for reading posts."""

from sentiment.section import Section


class Reading(Section):
    timezone: str = "Asia/Shanghai"
