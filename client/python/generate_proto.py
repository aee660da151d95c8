"""Regenerates warpset/v1 from proto/: ./dev exec python client/python/generate_proto.py

The output is committed, so that installing the package needs no protoc.
"""

import re
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROTO = HERE.parents[1] / "proto"

# protoc makes its modules refuse any runtime older than itself. They only hand a serialized
# proto3 descriptor to the runtime's builder, which every version in pyproject.toml can read.
VERSION_CHECK = re.compile(
    r"^_runtime_version\.Validate\w+\(\n(?:.*\n)*?\)\n"
    r"|^from google\.protobuf import runtime_version .*\n"
    r"|^# (?:NO CHECKED-IN PROTOBUF GENCODE|Protobuf Python Version).*\n",
    re.MULTILINE,
)


def generate(root: Path) -> None:
    """Writes the modules and their type stubs to `root`/warpset/v1."""
    sources = sorted(PROTO.glob("warpset/v1/*.proto"))
    subprocess.run(
        ["protoc", f"-I{PROTO}", f"--python_out={root}", f"--pyi_out={root}", *sources], check=True
    )
    for module in root.glob("warpset/v1/*_pb2.py"):
        module.write_text(VERSION_CHECK.sub("", module.read_text()))


if __name__ == "__main__":
    generate(HERE)
