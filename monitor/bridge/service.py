"""The bridge's loop. It uses only `monitor.client`, so it is also the pattern for any other subscriber."""

import logging
import threading
import time
from datetime import UTC, datetime

from monitor.bridge.alerts import Alert, Alerts
from monitor.bridge.conditions import SILENT, conditions
from monitor.bridge.links import Link
from monitor.bridge.sentences import Command, Talker, parse_command
from monitor.client import Contact, RefusedError, Subscriber
from monitor.config import Bridge
from monitor.service.watchdog import notify

log = logging.getLogger(__name__)

_TICK_S = 0.05
_CYCLE_S = 20  # of ALC and HBT; the limit is 30
_GATHER_S = 1.0  # cameras that fail together are then one revision of one alert
_REPEAT_GAP_S = 1.0
_ACK_WAIT_S = 1.0


class BridgeService:
    def __init__(self, settings: Bridge, subscriber: Subscriber, link: Link) -> None:
        self._settings, self._subscriber, self._link = settings, subscriber, link
        # Category A is acknowledged at its own station, here the console; B may be acknowledged centrally.
        self._talker = Talker(settings.mnemonic, "B" if settings.acknowledge else "A")
        self._alerts = Alerts()
        self._contact: dict[str, bool] = {}
        self._to_repeat: set[Alert] = set()
        self._cycle_s = self._update_s = self._repeat_s = self._refusal_s = self._unreachable_until_s = 0.0

    def run(self, stopping: threading.Event) -> None:
        notify("READY=1")
        while not stopping.is_set():
            news = self._subscriber.receive(_TICK_S)
            self._contact |= {item.endpoint: item.alive for item in news if isinstance(item, Contact)}
            now_s, alarmed = time.monotonic(), any(isinstance(item, dict) and item["box"] for item in news)
            if alarmed or now_s >= self._update_s:
                self._update(now_s)
            lines, newcomer = self._link.exchange()
            for line in lines:
                if command := parse_command(line.text):
                    self._obey(command, line.trusted)
            if newcomer:
                self._to_repeat.update(self._alerts.listed)
                self._cycle_s = min(self._cycle_s, now_s + _REPEAT_GAP_S)
            self._send_what_is_due(now_s)

    def _update(self, now_s: float) -> None:
        """The state comes from `active`, not from the messages, so nothing missed or replayed can leave it wrong."""
        silent = [endpoint for endpoint, alive in self._contact.items() if not alive]
        for alert in self._alerts.update(conditions(self._subscriber.active, silent), now_s, datetime.now(UTC)):
            self._link.send(self._talker.alf(alert))
            log.info("%s (%s): state %s", alert.condition.title, alert.description, alert.state)
        self._update_s = now_s + _GATHER_S
        notify(f"WATCHDOG=1\nSTATUS={len(self._alerts.listed)} alerts")

    def _send_what_is_due(self, now_s: float) -> None:
        if self._to_repeat and now_s >= self._repeat_s:
            repeats = [alert for alert in self._alerts.listed if alert in self._to_repeat]
            self._link.send(b"".join(map(self._talker.alf, repeats)))
            self._to_repeat, self._repeat_s = set(), now_s + _REPEAT_GAP_S
        # The list would be incomplete before each node has been heard or given up.
        if now_s >= self._cycle_s and self._contact.keys() == self._subscriber.positions.keys():
            self._update(now_s)
            self._link.send(self._talker.hbt(_CYCLE_S, all(self._contact.values())))
            self._link.send(self._talker.alc(self._alerts.listed))
            self._cycle_s = now_s + _CYCLE_S

    def _obey(self, command: Command, trusted: bool) -> None:
        if command.mnemonic != self._settings.mnemonic and (command.mnemonic or 0 < command.identifier < 10_000):
            return  # for other equipment on the same line
        alerts = self._alerts.matching(command.identifier, command.instance)
        named = bool(command.identifier and command.instance)
        if command.letter == "Q" and (alerts or not named):
            self._to_repeat.update(alerts)
        elif trusted and command.letter == "S" and (any(alert.state in "VS" for alert in alerts) or not named):
            for alert in (alert for alert in alerts if alert.state == "V"):
                alert.silenced_s = time.monotonic()
            self._update(time.monotonic())
        elif not (trusted and command.letter == "A" and named and alerts and self._acknowledge(alerts[0])):
            self._refuse(command, trusted)

    def _refuse(self, command: Command, trusted: bool) -> None:
        """Every listener gets the refusal, so a stranger must not be able to flood the bridge with them."""
        if trusted or time.monotonic() >= self._refusal_s:
            self._link.send(self._talker.arc(command, datetime.now(UTC)))
            self._refusal_s = time.monotonic() + _REPEAT_GAP_S

    def _acknowledge(self, alert: Alert) -> bool:
        if not self._settings.acknowledge or alert.condition.priority == "C":
            return False
        if alert.condition.identifier == SILENT:
            alert.noted = True
            return True
        if time.monotonic() < self._unreachable_until_s:
            return False
        try:
            for entry_id in alert.condition.unacknowledged:
                self._subscriber.acknowledge(entry_id, _ACK_WAIT_S)
        except (TimeoutError, RefusedError) as error:
            log.warning("%s was not acknowledged: %s", alert.condition.title, error)
            self._unreachable_until_s = time.monotonic() + _ACK_WAIT_S  # so that a burst of them cannot stall the loop
            return False
        return True
