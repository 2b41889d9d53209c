"""Sphinx's settings for `make docs`. The site's source is the whole repository, and its first page is the README."""

import re

from sphinx.application import Sphinx

project = html_title = "Grouser"
extensions = ["myst_parser"]
root_doc = "README"
include_patterns = ["README.md", "CONTRIBUTING.md", "docs/**"]
exclude_patterns = [".*", "build", "node_modules", "runs"]
myst_heading_anchors = 3
nitpicky = True
html_theme = "furo"
html_show_copyright = html_copy_source = False


def add_navigation(app: Sphinx, name: str, source: list[str]) -> None:
    """Make the sidebar from the README's table of pages."""
    if name == root_doc:
        for section, links in re.findall(r"^\| (.+?) \| (\[.+) \|$", source[0].partition("## Manual")[2], re.MULTILINE):
            entries = "\n".join(f"{title} <{page}>" for title, page in re.findall(r"\[(.+?)\]\((.+?)\.md\)", links))
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {section}\n\n{entries}\n```\n"


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_navigation)
