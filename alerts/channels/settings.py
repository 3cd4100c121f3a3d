"""Settings of the notifier."""

from sentiment.section import Section


class Notifying(Section):
    language: str = "zh"
