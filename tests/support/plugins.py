"""The two libraries that tests/programs/reload.c takes turns with."""

from pathlib import Path

from tests.support.emulate import build


def libraries(same_flow: bool) -> list[Path]:
    """Both ask for one address, since QEMU does not hand out a freed one again as Linux does."""
    return [build("plugin.c", "-shared", "-fPIC", f"-DNAME={name}", f"-DSHAPE={shape}",
                  "-Wl,-Ttext-segment=0x7000000000", name=f"lib{name}.so")
            for name, shape in (("first", 0), ("other", int(not same_flow)))]
