"""Asks the person at the top, with nothing but docs/protocol.md and the standard library.

pi-bridge host -- python3 examples/client.py
"""

import json
import os
import socket
import struct
import sys
from typing import Any, BinaryIO


class Unanswered(Exception):
    """Nobody decided. Its text says why."""


def send(link: BinaryIO, message: dict[str, Any]) -> None:
    body = json.dumps(message).encode()
    link.write(struct.pack(">I", len(body)) + body)
    link.flush()


def receive(link: BinaryIO) -> Any:
    if len(prefix := link.read(4)) < 4:
        raise ConnectionError("the root refused the token, or has gone")
    return json.loads(link.read(*struct.unpack(">I", prefix)))


def ask(content_type: str, payload: Any, last_message: str) -> Any:
    """Returns the reply's payload, or None if there is no bridge."""
    if not (endpoint := os.environ.get("PI_SUBAGENT_UI_BRIDGE_ROOT_SOCKET")):
        return None
    token = os.environ.get("PI_SUBAGENT_UI_BRIDGE_AUTH_TOKEN", "")
    path = json.loads(os.environ.get("PI_SUBAGENT_UI_BRIDGE_AGENT_PATH") or "[]")
    meta = {"agentName": os.environ.get("PI_SUBAGENT_CHILD_AGENT"), "agentPath": path, "lastMessage": last_message}
    with socket.socket(socket.AF_UNIX) as root, root.makefile("rwb") as link:
        root.settimeout(2.5)
        root.connect(endpoint)
        send(link, {"id": "0", "type": "event", "contentType": "auth", "payload": {"token": token}})
        receive(link)
        root.settimeout(None)
        request = {"contentType": content_type, "payload": payload, "meta": meta, "timeoutMs": "Infinity"}
        send(link, {"id": "1", "type": "request", **request})
        while (response := receive(link))["id"] != "1" or response.get("type") != "response":
            pass
    if response.get("errorCode") == "no_handler":
        raise Unanswered("the root has no person, rule or handler for this question")
    if response.get("error") is not None or response.get("errorCode") is not None:
        raise Unanswered(response.get("error"))
    return response.get("payload")


if __name__ == "__main__":
    try:
        reply = ask("ui.confirm", {"title": "Publish the package?"}, "All **tests** pass.")
    except (Unanswered, OSError) as error:
        sys.exit(f"Nobody could be asked: {error}")
    print("publishing" if reply == {"confirmed": True} else "not publishing")
