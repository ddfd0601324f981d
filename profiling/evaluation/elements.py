"""HTML and SVG built as a tree, so that no text can become markup."""

from xml.etree.ElementTree import Element


def tag(name: str, *children: Element | str, **attributes: str | float) -> Element:
    """`class_` stands for `class`, and `aria_label` for `aria-label`."""
    element = Element(name)
    for key, value in attributes.items():
        element.set(key.rstrip("_").replace("_", "-"), value if isinstance(value, str) else f"{value:.5g}")
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + child
        else:
            element.text = (element.text or "") + child
    return element
