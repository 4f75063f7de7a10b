"""Settings that the API, the commands and the node share, unless the user says otherwise.

They stand apart, so that the command line's help need not import OpenCV.
"""

WIDTH = 640  # wider frames are shrunk to this
BUDGET = 1000  # keypoints a picture, for the equal-budget figures
FEATURE = "sift"
INTERVAL = 0.15  # the least seconds between the two frames of a pair
BITRATE = 8_000_000  # bits a second, of live video
MIN_BITRATE, MAX_BITRATE = 100_000, 200_000_000
