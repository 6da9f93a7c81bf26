"""A comment as a GFM parser reads it."""

from html.parser import HTMLParser

from markdown_it import MarkdownIt


class Page(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.rows, self._open = [], [], []
        self.text = ""
        self.prose = ""
        """The text outside code, where GitHub looks for mentions, references and addresses."""
        self.feed(MarkdownIt("gfm-like", {"linkify": False}).render(markdown))
        self.close()
        assert not self._open, f"left open: {self._open}"

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self._open.append(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_comment(self, data):
        self.tags.append("!--")

    def handle_data(self, data):
        visible = data.replace("\u200b", "")
        self.text += visible
        if "code" not in self._open:
            self.prose += data
        if {"td", "th"} & set(self._open):
            self.rows[-1][-1] += visible

    def row(self, label):
        return next(row[1:] for row in self.rows if row[0] == label)
