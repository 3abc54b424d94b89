"""What the console serves: its page, the control API, and pictures that have been decoded already."""

import io
import re
import threading
from pathlib import Path

import av
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from monitor.errors import ShipfireError
from monitor.live.commands import MAX_REQUEST_BYTES, answer
from monitor.live.daemon import Daemon
from monitor.store.clip import as_mp4
from monitor.store.evidence import evidence_dir
from monitor.store.incident import find_incident
from monitor.store.writer import TROUBLE


def console_app(daemon: Daemon, state_dir: Path) -> Starlette:
    one_at_a_time = threading.Lock()  # a clip or an incident is built in memory

    async def command(request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_REQUEST_BYTES:
                break
        return Response(await run_in_threadpool(answer, body, daemon), media_type="application/json")

    def picture(request: Request) -> Response:
        camera = daemon.fleet.cameras.get(request.path_params["camera"])
        if not (glimpse := camera and camera.glimpse):
            raise HTTPException(404, "that camera has no picture")
        return Response(glimpse.jpeg, media_type="image/jpeg")

    def snapshot(request: Request) -> Response:
        path = evidence_dir(state_dir) / _alarm_id(request) / "snapshot.jpg"
        return Response(path.read_bytes(), media_type="image/jpeg")

    def clip(request: Request) -> Response:
        path = evidence_dir(state_dir) / _alarm_id(request) / f"clip-{request.path_params['number']}.mkv"
        with one_at_a_time:
            return Response(as_mp4(path), media_type="video/mp4")

    def incident(request: Request) -> Response:
        alarm_id, archive = _alarm_id(request), io.BytesIO()
        with one_at_a_time:
            find_incident(daemon.ledger.journal, alarm_id).write(archive)
        headers = {"Content-Disposition": f'attachment; filename="shipfire-{alarm_id}.zip"'}
        return Response(archive.getbuffer(), headers=headers, media_type="application/zip")

    def not_stored(request: Request, error: Exception) -> Response:
        return Response("that is not stored, or cannot be read", 404, media_type="text/plain")

    routes = [
        Route("/api", command, methods=["POST"]),
        Route("/cameras/{camera}/picture.jpg", picture),
        Route("/alarms/{id}/snapshot.jpg", snapshot),
        Route("/alarms/{id}/clip-{number:int}.mp4", clip),
        Route("/alarms/{id}/incident.zip", incident),
        Mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True)),
    ]
    failures = (*TROUBLE, ShipfireError, av.FFmpegError, ClientDisconnect)
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(failures, not_stored))


def _alarm_id(request: Request) -> str:
    if not re.fullmatch("[0-9a-f]{12}", alarm_id := str(request.path_params["id"])):
        raise HTTPException(404, "not an alarm's id")
    return alarm_id
