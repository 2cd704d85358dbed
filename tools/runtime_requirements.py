"""Print what cutting out and serving need, for `pip install -r`, at the versions installed here.

Run it in the full install. The list is setup.py's, less what is named below, so a new
requirement reaches the small deployment by itself.
"""

import importlib.metadata
import re

# Each with the module that it provides. They train, convert, export, run SavedModels and report.
NOT_AT_RUNTIME = {
    "filelock": "filelock",
    "huggingface-hub": "huggingface_hub",
    "jinja2": "jinja2",
    "keras": "keras",
    "matplotlib": "matplotlib",
    "protobuf": "google.protobuf",
    "pyyaml": "yaml",
    "safetensors": "safetensors",
    "setuptools": "setuptools",
    "tensorflow": "tensorflow",
    "tf-models-official": "official",
}


def main() -> None:
    for line in importlib.metadata.requires("deeplab-matting") or ():
        name, extras = re.findall(r"^([\w.-]+)(\[.*?\])?", line)[0]
        if "extra ==" not in line and name.lower().replace("_", "-") not in NOT_AT_RUNTIME:
            print(f"{name}{extras}=={importlib.metadata.version(name)}")


if __name__ == "__main__":
    main()
