"""A Markdown extension that keeps TeX out of the search results and the table of contents."""

from typing import Any
from xml.etree.ElementTree import Element

from markdown import Extension, Markdown
from markdown.treeprocessors import Treeprocessor
from markdown.util import AtomicString
from pylatexenc.latex2text import LatexNodes2Text


class PlainMathsProcessor(Treeprocessor):
    """Copies each formula's TeX to data-tex for site.js, and converts inline TeX to Unicode."""

    def run(self, root: Element) -> None:
        converter = LatexNodes2Text()
        for formula in root.iterfind(".//*[@class='arithmatex']"):
            tex = (formula.text or "").strip()[2:-2]  # strip the delimiters \( and \)
            formula.set("data-tex", tex)
            if formula.tag == "div":
                formula.set("data-search-exclude", "")
            else:
                formula.text = AtomicString(converter.latex_to_text(tex))


class MathsExtension(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        # After formulas are found (20) and before the table of contents is made (5).
        md.treeprocessors.register(PlainMathsProcessor(md), "plain_maths", 15)


def makeExtension(**options: Any) -> Extension:
    return MathsExtension(**options)
