"""Jobs behind `pljax run` and `pljax sweep`: a configuration in, a result out.

The commands are the public way in. This file imports nothing, so that ``--help`` stays quick.
"""

__all__: list[str] = []
