"""A reply's Markdown as HTML that is safe to put in the page.

A reply may repeat whatever the model has read, so its HTML is shown as text, an image becomes a
link that loads nothing, and only web and mail addresses are links at all.
"""

from functools import partial
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.parser_inline import RuleFuncInlineType
from markdown_it.rules_inline import StateInline, emphasis, strikethrough


class _Renderer(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


def _without_spaces(rule: RuleFuncInlineType, state: StateInline, silent: bool) -> bool:
    """Run a rule, and let the marks that it finds beside CJK text open or close on either side.

    CommonMark wants a space after a mark that follows punctuation, and Chinese has no spaces.
    """
    start, known = state.pos, len(state.delimiters)
    if not rule(state, silent):
        return False
    before, after = (
        state.src[start - 1 : start].strip(),
        state.src[state.pos : state.pos + 1].strip(),
    )
    if state.src[start] != "_" and any(east_asian_width(c) in {"W", "F"} for c in before + after):
        for mark in state.delimiters[known:]:
            mark.open, mark.close = bool(after), bool(before)
    return True


_renderer = _Renderer("js-default", {"breaks": True}).disable("image")
_renderer.inline.ruler.at("emphasis", partial(_without_spaces, emphasis.tokenize))
_renderer.inline.ruler.at("strikethrough", partial(_without_spaces, strikethrough.tokenize))


def to_html(text: str) -> str:
    tokens = _renderer.parse(text)
    for block in tokens:
        # A table's cells are aligned by a style attribute, which the page's policy forbids.
        if style := block.attrs.pop("style", None):
            block.attrs["class"] = str(style).removeprefix("text-align:")
        for token in block.children or ():
            if token.type == "link_open":
                token.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
    return str(_renderer.renderer.render(tokens, _renderer.options, {}))
