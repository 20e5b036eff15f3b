"""Aegra's check of each request."""

import os
from pathlib import Path

from aegra_api.core.database import db_manager

from amanu.server.aegra.auth import make_auth

auth = make_auth(db_manager, Path(os.environ["AMANU_HOME"]))
