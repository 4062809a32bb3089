"""Some servers leave a reasoning model's thoughts in its reply, between <think> tags."""

import re

_OPENER, _CLOSER = "<think>", "</think>"
_TAG = re.compile(r"(?<!`)</?think>")  # after a backtick, the reply is quoting a tag
_END = re.compile(_CLOSER)


class ThinkingFilter:
    """Takes a reply piece by piece, and gives back the part of each that is not thinking.

    Some chat templates write the opening tag themselves, so the reply has only the closing one.
    `thinks_first` expects that: without it, such thoughts are known only once they have passed.
    """

    def __init__(self, *, thinks_first: bool = False) -> None:
        self.raw = ""
        self.answer = ""
        """All the reply so far, less its thinking."""
        self.lacked_opener = False
        self.waiting = thinks_first
        """While true, text is held back until a tag or the end shows what it is."""
        self._thinking = False
        self._read = 0

    def add(self, piece: str, *, last: bool = False) -> str:
        recent = max(0, len(self.raw) - len(_CLOSER))
        self.raw += piece
        if self.waiting and not last and not _TAG.search(self.raw, recent):
            return ""
        self.waiting, shown = False, ""
        while tag := (_END if self._thinking else _TAG).search(self.raw, self._read):
            if tag[0] == _OPENER:
                shown += self.raw[self._read : tag.start()]
            elif not self._thinking:
                self.lacked_opener, self.answer, shown = True, "", ""
            self._thinking, self._read = tag[0] == _OPENER, tag.end()
        end = max(self._read, len(self.raw) if last else _before_half_a_tag(self.raw))
        if not self._thinking:
            shown += self.raw[self._read : end]
        self._read = end
        shown = shown if self.answer else shown.lstrip()
        self.answer += shown
        return shown


def without_thinking(reply: str) -> str:
    return ThinkingFilter().add(reply, last=True)


def _before_half_a_tag(text: str) -> int:
    start = text.rfind("<", -len(_CLOSER))
    half = start >= 0 and (_OPENER.startswith(text[start:]) or _CLOSER.startswith(text[start:]))
    return start if half else len(text)
