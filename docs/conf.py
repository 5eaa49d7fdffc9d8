"""Sphinx settings. The README is the front page, and its table of pages is the site's contents."""

import re
from pathlib import Path

from sphinx.application import Sphinx

ROOT = Path(__file__).resolve().parents[1]

project = html_title = "npuops"
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "docs/*.rst"]
exclude_patterns = [".*", "build"]  # or Sphinx walks through them
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
myst_enable_extensions = ["html_image"]
myst_heading_anchors = 3
autodoc_default_options = {"members": True, "imported-members": True}
autodoc_typehints = "none"  # the docstrings give them in words
napoleon_use_ivar = True


def add_listings(app: Sphinx, page: str, source: list[str]) -> None:
    if page == root_doc:
        pages = re.findall(r"^\| \[[^]]*\]\(([^)]*)\.md\)", source[0], re.MULTILINE)
        pages[1:1] = ["docs/reference", "docs/cpp-reference"]
        source[0] += "\n".join(["\n```{toctree}", ":hidden:", *pages, "```"])
    elif page == "docs/cpp-reference":
        for header in sorted(ROOT.glob("cpp/include/npuops/*.hpp")):
            source[0] += f"\n{header.name}\n{'-' * len(header.name)}\n\n"
            source[0] += f".. literalinclude:: /{header.relative_to(ROOT)}\n   :language: c++\n"


def skip_tuple_fields(app: Sphinx, what: str, name: str, member: object, *_: object) -> bool | None:
    """The fields of a NamedTuple say only which position they have."""
    return True if (member.__doc__ or "").startswith("Alias for field number") else None


def setup(app: Sphinx) -> None:
    app.connect("autodoc-skip-member", skip_tuple_fields)
    app.connect("source-read", add_listings)
