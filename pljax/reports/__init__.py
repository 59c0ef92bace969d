"""Tables, figures and pages. `pljax report` and `pljax fit` are the public way in."""

__all__: list[str] = []
