"""Ship-Fire Net: the network, its training and its export."""

import logging
import os
import tempfile

import monitor.pictures  # noqa: F401 - it must meet Pillow before ultralytics does

# ultralytics, nncf and ONNX Runtime read these when imported, and then send no events and install
# nothing; with a settings folder of our own, the user's global settings are neither read nor changed.
_settings = tempfile.TemporaryDirectory(prefix="shipfire-train-")
os.environ.update(
    YOLO_OFFLINE="true",
    YOLO_AUTOINSTALL="false",
    YOLO_CONFIG_DIR=_settings.name,
    NNCF_CI="1",
    ORT_DISABLE_TELEMETRY="1",
)
logging.getLogger("ultralytics").addFilter(lambda record: _settings.name not in record.getMessage())
