"""The ways in which files write a rotation. rdsb's own is the unit quaternion (w, x, y, z)."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from rdsb.marginals.files.charts import TOLERANCE, TURN, Chart, Flaw, UnitVector


def _rotation_type() -> Any:
    from scipy.spatial.transform import Rotation  # slow to import, and seldom needed

    return Rotation


def _rotations(points: np.ndarray) -> Any:
    return _rotation_type().from_quat(points, scalar_first=True)


def _one_sign(quaternions: np.ndarray) -> np.ndarray:
    """Of q and −q, the one whose first component that is not zero is positive."""
    leading = np.argmax(np.abs(quaternions) > 1e-9, axis=1)[:, None]
    return quaternions * np.sign(np.take_along_axis(quaternions, leading, axis=1))


class Quaternion(UnitVector):
    """A unit quaternion. Its names are in the order w, x, y, z, whatever the file's order."""

    @property
    def size(self) -> int:
        return 4

    @property
    def description(self) -> str:
        return "quaternions (w, x, y, z)"

    def decode(self, values: np.ndarray) -> np.ndarray:
        return _one_sign(super().decode(values))

    def encode(self, points: np.ndarray) -> np.ndarray:
        return _one_sign(points)

    def centre(self, points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # The leading axis of the second moment is blind to the signs of the quaternions.
        centre = np.linalg.eigh((points.T * weights) @ points)[1][:, -1]
        distances = 2 * np.arccos(np.minimum(np.abs(points @ centre), 1.0))
        return self.encode(centre[None])[0], distances


class RotationVector(Quaternion):
    """The axis of a rotation times its angle."""

    angular = True
    usual_units: ClassVar[str | None] = "radians"

    @property
    def description(self) -> str:
        return f"rotation vectors in {self.units}"

    def decode(self, values: np.ndarray) -> np.ndarray:
        rotations = _rotation_type().from_rotvec(self.to_radians(values))
        return _one_sign(rotations.as_quat(scalar_first=True))

    def encode(self, points: np.ndarray) -> np.ndarray:
        return _rotations(points).as_rotvec() * (self.turn / TURN)

    def flaws(self, values: np.ndarray) -> Iterator[Flaw]:
        return (self.beyond(values, 2, column, "angle") for column in range(3))


class EulerAngles(RotationVector):
    """Three turns about the `axes`, such as "intrinsic ZYX", in the order of the columns."""

    usual_units = None

    @property
    def description(self) -> str:
        return f"{self.axes} Euler angles in {self.units}"

    @property
    def _sequence(self) -> str:
        frame, axes = self.axes.split()
        return axes.upper() if frame == "intrinsic" else axes.lower()

    def decode(self, values: np.ndarray) -> np.ndarray:
        rotations = _rotation_type().from_euler(self._sequence, self.to_radians(values))
        return _one_sign(rotations.as_quat(scalar_first=True))

    def encode(self, points: np.ndarray) -> np.ndarray:
        with warnings.catch_warnings():
            # At gimbal lock the angles are not unique, but they still give the right rotation.
            warnings.filterwarnings("ignore", "Gimbal lock")
            return self.from_radians(_rotations(points).as_euler(self._sequence))


class RotationMatrix(Quaternion):
    """The nine entries of a matrix that acts on column vectors, row by row."""

    @property
    def description(self) -> str:
        return "rotation matrices, row by row"

    def decode(self, values: np.ndarray) -> np.ndarray:
        rotations = _rotation_type().from_matrix(values.reshape(-1, 3, 3))
        return _one_sign(rotations.as_quat(scalar_first=True))

    def encode(self, points: np.ndarray) -> np.ndarray:
        return _rotations(points).as_matrix().reshape(-1, 9)

    def flaws(self, values: np.ndarray) -> Iterator[Flaw]:
        matrices = values.reshape(-1, 3, 3)
        skew = np.abs(matrices @ matrices.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
        right_handed = np.linalg.det(matrices) > 0
        cause = "is not a rotation matrix (orthonormal, with determinant 1)"
        yield Flaw(~((skew <= TOLERANCE) & right_handed), None, cause)


ROTATION_CHARTS: dict[str, type[Chart]] = {
    "wxyz": Quaternion,
    "xyzw": Quaternion,
    "matrix": RotationMatrix,
    "rotation_vector": RotationVector,
    "intrinsic": EulerAngles,
    "extrinsic": EulerAngles,
}
"""By the first word of a spec's `rotation`."""
