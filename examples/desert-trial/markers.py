"""Finds ArUco markers in a picture."""

import cv2
import numpy as np


class MarkerFinder:
    def __init__(self, size):
        self._size = size  # m, of the black square
        cv2.setNumThreads(1)  # on so small a picture, more threads only spin
        settings = cv2.aruco.DetectorParameters()
        settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_CONTOUR
        self._detector = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50), settings)

    def find(self, picture, K):
        """By its id, each marker's place from a level camera: metres ahead + i metres to the left.

        The range comes from the upright edges, which keep their length however the post is turned.
        """
        squares, ids, _ = self._detector.detectMarkers(picture)
        found = {}
        for (corners,), number in zip(squares, [] if ids is None else ids.ravel().tolist(), strict=True):
            height = np.linalg.norm(corners[[0, 1]] - corners[[3, 2]], axis=1).mean()
            left = (K[0, 2] - corners[:, 0].mean()) / K[0, 0]
            found[number] = K[1, 1] * self._size / height * complex(1, left)
        return found
