"""From words to the ids that a network takes."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sentiment.text.rules import TextRules

PADDING, UNKNOWN = 0, 1


class Vocabulary:
    def __init__(self, words: Sequence[str], max_tokens: int) -> None:
        self.words = words
        self._ids = {word: index for index, word in enumerate(words)}
        self._max_tokens = max_tokens

    @classmethod
    def count(cls, posts: Iterable[Sequence[str]], rules: TextRules) -> "Vocabulary":
        """Keep the words, and the single characters, that enough posts use."""
        counts: Counter[str] = Counter()
        for words in posts:
            counts.update({*words, *"".join(words)})
        common = [word for word, count in counts.items() if count >= rules.min_count]
        common.sort(key=lambda word: (-counts[word], word))
        return cls(["<padding>", "<unknown>", *common[: rules.max_words]], rules.max_tokens)

    def __contains__(self, word: object) -> bool:
        return word in self._ids

    def ids(self, words: Sequence[str]) -> list[int]:
        """Return between one and `max_tokens` ids; a long post keeps its start and its end."""
        ids: list[int] = []
        for word in words:
            if (known := self._ids.get(word)) is not None:
                ids.append(known)
            else:  # By its characters, or a rare word such as 不耐摔 would lose its negation.
                ids += self.spelling(word) or [UNKNOWN]
        if len(ids) > self._max_tokens:
            head = self._max_tokens // 2
            ids = ids[:head] + ids[head - self._max_tokens :]
        return ids or [UNKNOWN]

    def spelling(self, word: str) -> list[int]:
        """Return the ids of the word's known characters. Latin letters mean nothing alone."""
        return [self._ids[char] for char in word if not char.isascii() and char in self._ids]
