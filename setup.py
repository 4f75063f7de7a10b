"""Metadata lives here, because colcon cannot build from a [project] table in pyproject.toml."""

from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

NAME = "uw_enhance"
TRAINING = ["uw_enhance_training", *(f"uw_enhance_training.{p}" for p in find_packages("training"))]
ROS_PROGRAMS = {
    "enhance_node": "node.__main__",
    "sim_camera": "tools.sim_camera",
    "bag_player": "tools.bag_player",
    "stream_player": "tools.stream_player",
}

setup(
    name=NAME,
    version="0.4.0",
    description="Real-time underwater image restoration for ROS 2",
    license="Apache-2.0 AND LicenseRef-UIEB-non-commercial",  # TERMS.txt says which has which
    license_files=["LICENSE", "uw_enhance_core/models/weights/*.txt"],
    python_requires=">=3.10",
    packages=[*find_packages(include=["uw_enhance_*"]), *TRAINING],
    package_dir={"uw_enhance_training": "training"},
    package_data={
        "uw_enhance_core": ["py.typed", "models/weights/*", "evaluation/report/templates/*"],
        "uw_enhance_ros": ["config/*"],
        "uw_enhance_training": ["recipes/*.yaml"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml", "requirements.txt"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
        (f"lib/{NAME}", [f"resource/{name}" for name in ROS_PROGRAMS]),
    ],
    install_requires=Path("requirements.txt").read_text().splitlines(),
    extras_require={
        "dask": ["distributed>=2024.1"],
        "score": ["scikit-video==1.1.11", "scipy>=1.10"],
        "tensorrt": ["cuda-bindings>=12.8"],  # TensorRT itself must suit the machine
        "test": ["pytest>=7"],  # or `colcon test` runs unittest, which finds nothing and passes
        "train": [
            "huggingface_hub>=0.23",
            "pydantic>=2",
            "safetensors>=0.4",
            "tensorboard>=2.16",
            "torch>=2.6",  # before this, a crafted file could get past weights_only
        ],
    },
    entry_points={
        "console_scripts": [
            "uw-enhance = uw_enhance_core.commands.main:main",
            *(f"{name} = uw_enhance_ros.{module}:main" for name, module in ROS_PROGRAMS.items()),
        ]
    },
    zip_safe=False,
)
