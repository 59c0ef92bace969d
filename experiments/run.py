"""`pljax run`, as a script: python experiments/run.py --dataset kmnist --loss mae"""

import sys

from pljax.cli import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))
