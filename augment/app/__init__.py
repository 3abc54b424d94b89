"""The object-extraction paper's Gradio interface."""

import os

# Gradio reads these as it is imported and as each page is built.
os.environ.update(GRADIO_ANALYTICS_ENABLED="False", HF_HUB_DISABLE_TELEMETRY="1")
