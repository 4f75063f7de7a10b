"""The `enhance_node` program."""

import signal
import sys

from uw_enhance_core.support.heap import reuse_frame_buffers


def main() -> None:
    # The imports take most of the start-up, and Ctrl-C during them would end in a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.modules.setdefault("coverage", None)  # type: ignore[arg-type]  # numba would load its 10 MB
    reuse_frame_buffers()  # before the imports start threads, which would get heaps of their own
    from ..runtime.process import spin_until_signalled
    from .enhance_node import EnhanceNode

    spin_until_signalled(EnhanceNode, reads_camera=True)


if __name__ == "__main__":
    main()
