"""Settings of the detector."""

from sentiment.section import Section


class Detection(Section):
    sensitivity: float = 1.0
