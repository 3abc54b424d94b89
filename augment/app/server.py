"""Serving the page on loopback, so that neither the server nor the page talks to anyone else."""

import os
import signal
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path

import gradio as gr
from PIL import Image
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from augment.app.page import build_page
from augment.app.studio import Studio
from augment.blending.layers import Pixels
from monitor.errors import ShipfireError

_HOST = "127.0.0.1"
_POLICY = b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


def _own_content_only(app: ASGIApp) -> ASGIApp:
    """Whatever Gradio's page asks for, the browser is to fetch nothing from other hosts."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"content-security-policy", _POLICY)]
            await send(message)

        await app(scope, receive, with_policy)

    return guarded


def _free(port: int) -> int:
    try:
        with socket.create_server((_HOST, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise ShipfireError(f"port {port}: {os.strerror(error.errno or 0)}; choose another with --port") from None


def serve(root: Path, port: int, remover: Callable[[Image.Image], Pixels]) -> None:
    """Runs until interrupted. Uploads are deleted on the way out."""
    if not root.is_dir():
        raise ShipfireError(f"{root}: no such folder")
    port = _free(port)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="shipfire-augment-") as scratch:
        os.environ["GRADIO_TEMP_DIR"] = scratch
        page = build_page(Studio(root, Path(scratch), remover))
        # Checking the Host header keeps a web page from reaching the app under a name of its own.
        guards = [Middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"]), Middleware(_own_content_only)]
        theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])
        page.launch(
            server_name=_HOST,
            server_port=port,
            share=False,
            ssr_mode=False,
            mcp_server=False,
            enable_monitoring=False,
            footer_links=[],
            max_file_size="100mb",
            theme=theme.set(body_text_color_subdued="*neutral_500"),
            app_kwargs={"middleware": guards},
            quiet=True,
            prevent_thread_lock=True,
        )
        print(f"Open http://{_HOST}:{port} (Ctrl-C stops it). Datasets go below {root.resolve()}", flush=True)
        page.block_thread()
