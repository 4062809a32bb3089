"""A reply's Markdown as HTML that is safe to put in the page.

A reply may repeat whatever the model has read, so its HTML is shown as text, an image becomes a
link that loads nothing, and only web and mail addresses are links at all.
"""

from markdown_it import MarkdownIt


class _Renderer(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


_renderer = _Renderer("js-default", {"breaks": True}).disable("image")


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
