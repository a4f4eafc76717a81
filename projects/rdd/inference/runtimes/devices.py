"""Whether there is a GPU, without the seconds that importing PyTorch takes where there is none."""

import ctypes
import sys


def has_gpu() -> bool:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    if driver.cuInit(0) != 0:  # a driver without a visible device
        return False
    from rdd.inference.runtimes.pytorch import has_cuda

    return has_cuda()
