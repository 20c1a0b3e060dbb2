import os
import time


def dark_share(pixels):
    time.sleep(float(os.environ.get("PAUSE_S", 0)))
    return (pixels < 100).mean()
