"""Remove the thoughts that some servers leave in a model's reply, between <think> tags."""

import re

_OPENER, _CLOSER = "<think>", "</think>"
_TAG = re.compile(r"(?<!`)</?think>")  # after a backtick, the reply is quoting a tag
_END = re.compile(_CLOSER)


class ThinkingFilter:
    """Takes a reply piece by piece, and gives back the part of each that is not thinking.

    Some chat templates write the opening tag themselves, so the reply has only the closing one.
    Set `thinks_first` for those. Without it, their thoughts are recognised only after being shown.
    """

    def __init__(self, *, thinks_first: bool = False) -> None:
        self.raw = ""
        self.answer = ""
        """The reply so far, without its thinking."""
        self.lacked_opener = False
        self.waiting = thinks_first
        """While true, text is held back until a tag or the end shows what it is."""
        self._thinking = False
        self._position = 0

    def add(self, piece: str, *, last: bool = False) -> str:
        """Return the text that can be shown now. `last` also releases what was held back."""
        recent = max(0, len(self.raw) - len(_CLOSER))
        self.raw += piece
        if self.waiting and not last and not _TAG.search(self.raw, recent):
            return ""
        self.waiting, shown = False, ""
        while tag := (_END if self._thinking else _TAG).search(self.raw, self._position):
            if tag[0] == _OPENER:
                shown += self.raw[self._position : tag.start()]
            elif not self._thinking:
                self.lacked_opener, self.answer, shown = True, "", ""
            self._thinking, self._position = tag[0] == _OPENER, tag.end()
        end = max(self._position, len(self.raw) if last else _start_of_partial_tag(self.raw))
        if not self._thinking:
            shown += self.raw[self._position : end]
        self._position = end
        shown = shown if self.answer else shown.lstrip()
        self.answer += shown
        return shown


def without_thinking(reply: str) -> str:
    return ThinkingFilter().add(reply, last=True)


def _start_of_partial_tag(text: str) -> int:
    """Return where an unfinished tag begins at the end of the text, or else the text's length."""
    start = text.rfind("<", -len(_CLOSER))
    partial = start >= 0 and (_OPENER.startswith(text[start:]) or _CLOSER.startswith(text[start:]))
    return start if partial else len(text)
