"""The trained-model format: one ONNX graph, with a JSON record in its metadata."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from .errors import EnhanceError

FORMAT_VERSION = 1
METADATA_KEY = "uw_enhance"
COLOUR_FIELD = "colour_field"  # the graph maps `thumbnail` to `field`
INPUT_NAME, OUTPUT_NAME = "thumbnail", "field"


@dataclass(frozen=True)
class ModelInfo:
    kind: str
    working_size: int  # the side of the square picture that the graph reads
    training_data: str
    terms: str

    def to_metadata(self) -> dict[str, str]:
        return {METADATA_KEY: json.dumps({"version": FORMAT_VERSION, **asdict(self)})}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str]) -> "ModelInfo":
        try:
            record = json.loads(metadata[METADATA_KEY])
            version = record.pop("version")
            if version == FORMAT_VERSION and record["kind"] == COLOUR_FIELD:
                return cls(**record)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise EnhanceError("it is ONNX, but has no valid uw_enhance metadata") from error
        raise EnhanceError(
            f"it has format version {version} and kind {record.get('kind')!r}, and this release "
            f"reads version {FORMAT_VERSION}, kind {COLOUR_FIELD!r}: upgrade uw_enhance"
        )
