"""The text of a file that is one document: plain text, Markdown, HTML, PDF or Word."""

import io
import re
from collections.abc import Callable
from contextlib import closing
from itertools import accumulate

from textgrove.errors import TextgroveError
from textgrove.progress import notice
from textgrove.sources import limits
from textgrove.sources.archives import open_archive
from textgrove.sources.files import File

_LINE, _PARAGRAPH, _QUOTE, _UNQUOTE = "\ufdd0\ufdd1\ufdd2\ufdd3"  # Unicode reserves these for such use.
_BLOCKS = "p,h1,h2,h3,h4,h5,h6,ul,ol,dl,table,pre,blockquote,section,article,header,figure,title,hr"
_MARKS = {_BLOCKS: _PARAGRAPH, "div,li,tr,dt,dd,caption": _LINE, "td,th,option,button": " "}
_CONTAINER = re.compile(r"<(/?)(?:div|blockquote|section|article|table|[uod]l)\b", re.IGNORECASE)


def html_text(html: str, mail: bool = False) -> str:
    """What a page shows, less its menus. In a mail, quoted lines get "> ", as they do in plain text."""
    from selectolax.lexbor import LexborHTMLParser

    if html.count("<") > limits.HTML_NESTING:  # The parser's time grows with the square of the depth.
        steps = (-1 if slash else 1 for slash in _CONTAINER.findall(html))
        if max(accumulate(steps), default=0) > limits.HTML_NESTING:
            if mail:
                return html  # One such message must not stop a whole mailbox.
            raise TextgroveError(f"it is nested deeper than the limit of {limits.HTML_NESTING:,} levels.")
    page = LexborHTMLParser(html)
    page.strip_tags(["script", "style", "noscript", "template", "svg", "title" if mail else "nav"])
    for node in page.css("pre"):
        for leaf in [one for one in node.traverse(include_text=True) if one.tag == "-text"]:
            leaf.replace_with((leaf.text_content or "").replace("\n", _LINE))
    for node in page.css("br"):
        node.insert_after(_LINE)
    for selector, mark in _MARKS.items():
        for node in page.css(selector):
            quoted = mail and node.tag == "blockquote"
            node.insert_before(mark + _QUOTE * quoted)
            node.insert_after(_UNQUOTE * quoted + mark)
    text = " ".join((page.root.text() if page.root else "").split())
    text = re.sub(f" ?([{_LINE}{_PARAGRAPH}][ {_LINE}{_PARAGRAPH}]*)", _break, text)
    depth, pieces = 0, []
    for piece in re.split(f"([{_QUOTE}{_UNQUOTE}])", text):
        if piece in (_QUOTE, _UNQUOTE):
            depth += 1 if piece == _QUOTE else -1
        else:
            pieces.append(re.sub(r"(?m)^(?=.)", "> ", piece) if depth > 0 else piece)
    return "".join(pieces).strip()


def _break(match: re.Match[str]) -> str:
    return "\n\n" if _PARAGRAPH in match[1] or match[1].count(_LINE) > 2 else "\n"


def _page_text(file: File) -> str:
    declared = re.search(rb"""<meta[^>]{0,200}charset=["']?([\w-]+)""", file.data()[:4096], re.IGNORECASE)
    return html_text(file.text(declared[1].decode() if declared else None))


def _pdf_text(file: File) -> str:
    import pypdfium2

    try:
        with closing(pypdfium2.PdfDocument(file.data())) as document:
            pages = []
            for page in document:
                with closing(page), closing(page.get_textpage()) as content:
                    pages.append(content.get_text_bounded())
    except pypdfium2.PdfiumError as error:
        raise TextgroveError(f"it is damaged, locked by a password, or no PDF ({error})") from None
    # The library marks where a word is hyphenated at the end of a line.
    text = re.sub("[\x02\ufffe]", "", "\n\n".join(pages)).replace("\r\n", "\n").strip()
    if not text:
        notice(f"{file.name}: it holds no text. If it is a scan, run text recognition (OCR) on it first.")
    return text


def _word_text(file: File) -> str:
    import docx

    data = file.data()
    open_archive(data)
    try:
        body = docx.Document(io.BytesIO(data)).element.body
        # By its XML, so as to have tables, text boxes and tracked insertions too, in their order.
        for copy in body.xpath(".//*[local-name()='Fallback'] | .//w:moveFrom | .//w:del"):
            copy.getparent().remove(copy)
        paragraphs: dict[object, list[str]] = {}
        for run in body.iter("{*}r"):
            if run.tag.endswith("/main}r"):
                paragraphs.setdefault(next(run.iterancestors("{*}p"), None), []).append(run.text or "")
    except Exception as error:  # The library raises many kinds.
        raise TextgroveError(f"it is damaged, or no Word document ({str(error)[:100]}).") from None
    return "\n\n".join(filter(str.strip, map("".join, paragraphs.values())))


TEXTS: dict[str, Callable[[File], str]] = {
    ".txt": File.text,
    ".text": File.text,
    ".md": File.text,
    ".markdown": File.text,
    ".html": _page_text,
    ".htm": _page_text,
    ".xhtml": _page_text,
    ".pdf": _pdf_text,
    ".docx": _word_text,
}
