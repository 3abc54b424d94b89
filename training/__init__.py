"""Ship-Fire Net: the network, its training and its export."""

import os
import tempfile
from pathlib import Path

# ultralytics reads these when it is imported. Offline, it sends no events and installs nothing;
# with its own settings folder, the user's global settings are neither read nor changed.
_SETTINGS_DIR = Path(tempfile.mkdtemp(prefix="shipfire-train-"))
os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(_SETTINGS_DIR))
