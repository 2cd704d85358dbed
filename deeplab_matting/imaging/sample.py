"""The bundled photo: NASA's public-domain portrait of Eileen Collins, with a trimap of ours."""

from pathlib import Path

DEMO_PHOTO = Path(__file__).parents[1] / "assets" / "astronaut.png"
DEMO_TRIMAP = DEMO_PHOTO.with_name("astronaut_trimap.png")
