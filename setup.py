from pathlib import Path

from setuptools import find_packages, setup

# Installed inside the package, so that `train` needs no clone. The service's image has none.
EXPERIMENTS = {"deeplab_matting.experiments": "experiments"} if Path("experiments").is_dir() else {}

setup(
    name="deeplab-matting",
    version="0.1.0",
    description="Image matting: a photo and a trimap in, alpha and foreground colours out.",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.11,<3.14",  # TensorFlow 2.20 has no later wheels
    packages=[*find_packages(include=["deeplab_matting", "deeplab_matting.*"]), *EXPERIMENTS],
    package_dir=EXPERIMENTS,
    package_data={
        "deeplab_matting": [
            "py.typed",
            "assets/*.*",
            "assets/*/*",
            "evaluation/pages/*",
            "web/page/*",
        ],
        "deeplab_matting.experiments": ["*.yaml"],
    },
    install_requires=[
        "absl-py>=1.4,<2",  # tf-models-official needs 1.x, and pip is slow to find that out
        "ai-edge-litert>=2.1",
        "fastapi>=0.115",
        "filelock>=3.12",
        "huggingface_hub>=1.2",
        "jinja2>=3.1",
        "keras>=3.12,<4",
        "llvmlite>=0.45",
        "matplotlib>=3.8",
        "numba>=0.62",
        "numpy>=2.0",
        "opencv-python-headless>=4.10.0.84",
        "pillow>=11.3",
        "pillow-heif>=1.1",
        "platformdirs>=4.0",
        "protobuf>=5.28.3",
        "psutil>=5.9",
        "python-multipart>=0.0.18",
        "pyvips[binary]>=3.0",
        "pyyaml>=6.0",
        "safetensors>=0.4",
        "setuptools<81",  # TensorBoard 2.20 imports pkg_resources, which later ones drop
        "starlette>=0.40",
        "tensorflow>=2.20,<2.21",
        # For `train` and `export` only. It needs tensorflow-text, which has no Windows wheel.
        "tf-models-official>=2.20,<2.21; sys_platform != 'win32'",
        "tifffile>=2024.5.22",
        "tqdm>=4.66",
        "uvicorn>=0.32",
    ],
    extras_require={
        "beam": ["apache-beam>=2.79"],
        "dev": [
            "hypothesis",
            "import-linter",
            "mypy",
            "playwright",
            "pymatting==1.1.16",
            "pytest",
            "pytest-xdist",
            "requests",
            "ruff",
            "scikit-image",
            "scipy",
        ],
    },
    entry_points={"console_scripts": ["deeplab-matting = deeplab_matting.cli.main:main"]},
)
