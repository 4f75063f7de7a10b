"""`python -m uw_enhance_training RECIPE --data FOLDER --out MODEL.onnx`"""

import argparse
import sys
from pathlib import Path

from uw_enhance_core.errors import EnhanceError

from .recipe import read_recipe
from .train import train


def main() -> None:
    parser = argparse.ArgumentParser("python -m uw_enhance_training", description="Train `fast`.")
    parser.add_argument("recipe", type=Path, help="a YAML recipe, such as training/fast.yaml")
    parser.add_argument("--data", type=Path, required=True, help="holds the recipe's folders")
    parser.add_argument("--out", type=Path, required=True, help="the .onnx file to write")
    arguments = parser.parse_args()
    if arguments.out.suffix != ".onnx":
        parser.error(f"--out must end in .onnx, not {arguments.out}")
    try:
        scores = train(read_recipe(arguments.recipe), arguments.data, arguments.out)
    except (EnhanceError, OSError) as error:
        sys.exit(f"error: {error}")
    print(f"wrote {arguments.out}")
    if scores:
        print(f"validation: {scores[0]:.2f} dB, SSIM {scores[1]:.4f}")


if __name__ == "__main__":
    main()
