"""Text with LaTeX between dollars, as HTML with MathML, which browsers typeset by themselves."""

import html
import itertools
import re
from xml.etree import ElementTree

from markupsafe import Markup

# As in Pandoc, a formula neither starts nor ends with a space, so "$5 or $6" stays text.
_FORMULA = re.compile(r"(?<!\\)\$\$(.+?)\$\$|(?<!\\)\$(?!\s)([^$]+?)(?<![\s\\])\$(?!\d)", re.DOTALL)
_ELEMENT = re.compile(
    r"math|m[ino]|mtext|mspace|mrow|mfrac|msqrt|mroot|mstyle|mpadded|mphantom|menclose"
    r"|msub|msup|msubsup|munder|mover|munderover|mtable|mtr|mtd"
)
_ATTRIBUTE = re.compile(
    r"display|displaystyle|scriptlevel|mathvariant|stretchy|fence|form|accent|width|linethickness"
    r"|minsize|maxsize|lspace|rspace|columnalign|movablelimits"
)


_SIGNS_OF_NUMBERS = {f"{opening}−" for opening in "([{,=<>≤≥"}


def typeset(text: str) -> Markup:
    """`text` escaped, with its formulas as MathML. A formula that cannot be read stays as typed.

    >>> print(typeset("<b> $x^2$"))
    &lt;b&gt; <math display="inline"><mrow><msup><mi>x</mi><mn>2</mn></msup></mrow></math>
    """
    parts, position = [], 0
    for match in _FORMULA.finditer(text):
        parts += [_prose(text[position : match.start()]), _formula(match)]
        position = match.end()
    return Markup("".join([*parts, _prose(text[position:])]))


def _prose(text: str) -> str:
    return html.escape(text.replace(r"\$", "$"))


def _formula(match: re.Match[str]) -> str:
    from latex2mathml.converter import convert_to_element

    try:
        tree = convert_to_element(match[1] or match[2], display="block" if match[1] else "inline")
        return _written(tree)
    except Exception:
        # The converter's errors have no common base.
        return f"<code>{html.escape(match[0])}</code>"


def _written(element: ElementTree.Element) -> str:
    """The tree as markup. The converter passes text, links and styles through; this does not."""
    tag = element.tag if _ELEMENT.fullmatch(element.tag) else "mrow"
    text = html.unescape(element.text or "")
    kept = {name: value for name, value in element.items() if _ATTRIBUTE.fullmatch(name)}
    # Browsers space these otherwise than TeX does.
    if text in ("|", "‖", "/"):
        kept |= {"lspace": "0", "rspace": "0"}
    elif tag == "mi" and (text == ":" or (len(text) > 1 and "mathvariant" not in kept)):
        kept["class"] = "name"
    for before, child in itertools.pairwise(element):
        if html.unescape(f"{before.text}{child.text}") in _SIGNS_OF_NUMBERS:
            child.set("form", "prefix")
    attributes = "".join(f' {name}="{html.escape(value)}"' for name, value in kept.items())
    return f"<{tag}{attributes}>{html.escape(text)}{''.join(map(_written, element))}</{tag}>"
