"""The manual as a site: `sphinx-build docs site`."""

project = "skysched"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
myst_heading_anchors = 3
autodoc_typehints = "none"
napoleon_use_ivar = True
