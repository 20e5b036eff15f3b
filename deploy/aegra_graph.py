"""Aegra loads a graph only from a file."""

import os

from aegra_api.core.auth_middleware import get_auth_instance
from aegra_api.core.database import db_manager

from amanu.server.aegra.factory import Worker

# Aegra would log the failure, and then let everybody in.
if get_auth_instance() is None:
    raise RuntimeError("aegra_auth.py did not load, so the server does not start.")

graph = Worker(db_manager, idle_seconds=float(os.environ["IDLE_SECONDS"])).graph
