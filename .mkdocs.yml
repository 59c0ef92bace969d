site_name: pljax
theme: readthedocs
exclude_docs: "*.py"
markdown_extensions: [tables, pymdownx.superfences, pymdownx.highlight]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_source: false
            docstring_options: {warnings: false}
