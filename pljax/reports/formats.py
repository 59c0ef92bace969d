"""A table as Markdown, LaTeX and CSV."""

import re

from pljax._files import csv_text
from pljax.reports.tables import Cell, ResultTable

_ROW_HEADER = ("dataset", "model", "process")
_LATEX_SIGNS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "–": "--",
} | {sign: "\\" + sign for sign in "&%$#_{}"}


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*|<>\[\]&$~]|\b_|_\b)", r"\\\1", " ".join(text.split()))


def as_markdown(table: ResultTable) -> str:
    def cell_text(cell: Cell) -> str:
        text = f"**{cell.text}**" if cell.bold else cell.text
        text = (f"<u>{text}</u>" if cell.underlined else text) + "\\*" * cell.starred
        return " ".join(filter(None, [text, cell.comparison, cell.remark]))

    lines = [
        [*_ROW_HEADER, *map(_markdown_text, table.columns)],
        ["---"] * len(_ROW_HEADER) + ["---:"] * len(table.columns),
        *([*map(_markdown_text, key), *map(cell_text, row)] for key, row in table.rows.items()),
    ]
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"{body}\n{_markdown_text(table.legend)}\n"


def _latex_text(text: str) -> str:
    """Letters that pdfLaTeX cannot set without more packages are given by their code."""
    return "".join(
        _LATEX_SIGNS.get(sign)
        or (
            sign
            if sign.isascii() or ("À" <= sign <= "ÿ" and sign not in "ÐÞðþ")
            else f"U+{ord(sign):04X}"
        )
        for sign in " ".join(text.split())
    )


def as_latex(table: ResultTable) -> str:
    r"""A float for ``\input``. It needs booktabs and graphicx."""

    def cell_text(cell: Cell) -> str:
        text = _latex_text(cell.text)
        text = rf"\textbf{{{text}}}" if cell.bold else text
        text = (rf"\underline{{{text}}}" if cell.underlined else text) + "$^*$" * cell.starred
        extra = _latex_text(f"{cell.comparison} {cell.remark}")
        return rf"{text} {{\scriptsize {extra}}}" if extra else text

    def line(parts: list[str]) -> str:
        return " & ".join(parts) + r" \\"

    return "\n".join(
        [
            r"\begin{table}[htbp]\centering",
            rf"\caption{{{_latex_text(f'{table.title}. {table.legend}')}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{lll{'r' * len(table.columns)}}}\toprule",
            line([*_ROW_HEADER, *map(_latex_text, table.columns)]) + r"\midrule",
            *(line([*map(_latex_text, k), *map(cell_text, row)]) for k, row in table.rows.items()),
            r"\bottomrule\end{tabular}}",
            "\\end{table}\n",
        ]
    )


def latex_document(tables: list[ResultTable]) -> str:
    floats = "\\clearpage\n".join(map(as_latex, tables))
    packages = r"\usepackage[margin=15mm]{geometry}\usepackage{booktabs,graphicx}"
    return (
        f"\\documentclass{{article}}\n{packages}\n\\begin{{document}}\n{floats}\\end{{document}}\n"
    )


def as_csv(table: ResultTable) -> str:
    names = ("mean", "deviation", "reference", "difference", "p_value", "missing", "diverged")
    rows = (
        [*key, column, len(cell.values), *(getattr(cell, name) for name in names)]
        for key, cells in table.rows.items()
        for column, cell in zip(table.columns, cells, strict=True)
        if cell.planned
    )
    reference = "true" if table.name == "noise_rate" else "published"
    header = [reference if name == "reference" else name for name in names]
    return csv_text([*_ROW_HEADER, "method", "trials", *header], rows)
