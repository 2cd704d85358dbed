"""What grows on a body: fur, hair, stray fibres, cords, leaves, fronds and nets."""

import numpy as np

from deeplab_matting.data.synthesis.bodies import Body
from deeplab_matting.data.synthesis.canvas import Curves
from deeplab_matting.data.synthesis.textures import log_uniform, noise, random_colour


def fur(rng: np.random.Generator, body: Body, paint: np.ndarray) -> Curves:
    """A dense coat of short, tapering hairs in tufts."""
    length, width = log_uniform(rng, 4, 60), log_uniform(rng, 0.15, 2)
    count = int(log_uniform(rng, 3000, 20000) / min(width + 0.4, 1))  # fine coats are the densest
    per_tuft = int(log_uniform(rng, 1, 40))
    roots, angles = body.roots(rng, count // per_tuft, 1.2 * length + 8)
    angles += rng.uniform(0, 0.9) * _at(noise(rng, len(paint), log_uniform(rng, 20, 200)), roots)
    angles += rng.normal(0, rng.uniform(0.1, 0.6), len(roots))
    lengths = length * np.exp(rng.uniform(0, 0.6) * _at(noise(rng, len(paint), 120), roots))
    guides = _grow(rng, roots, angles, lengths, 6, curl=log_uniform(rng, 0.1, 0.8))
    points = _bundle(rng, guides, per_tuft, spread=length * rng.uniform(0.05, 0.25))
    return Curves(points, _tapered(rng, points, width), _dye(rng, points, paint, per_tuft))


def hair(rng: np.random.Generator, body: Body, paint: np.ndarray) -> Curves:
    """Long locks that may be combed one way, wavy or standing on end."""
    length, width = log_uniform(rng, 50, 320), log_uniform(rng, 0.2, 1.3)
    count, per_lock = int(log_uniform(rng, 600, 5000)), int(log_uniform(rng, 3, 120))
    roots, angles = body.roots(rng, count // per_lock + 2, rng.uniform(10, 70))
    comb = rng.uniform(-np.pi, np.pi)
    turn = (comb - angles + np.pi) % (2 * np.pi) - np.pi
    angles += turn * rng.uniform(0, 0.7) + rng.normal(0, rng.uniform(0.03, 0.3), len(roots))
    guides = _grow(
        rng, roots, angles, length, 28,
        curl=log_uniform(rng, 0.02, 0.25), bend=turn * rng.uniform(0, 0.6),
        wave=rng.uniform(0, 1.1) * (rng.random() < 0.4),
    )  # fmt: skip
    points = _bundle(rng, guides, per_lock, spread=log_uniform(rng, 2, 14))
    return Curves(points, _tapered(rng, points, width), _dye(rng, points, paint, per_lock))


def stray_fibres(rng: np.random.Generator, body: Body, paint: np.ndarray) -> Curves:
    """Single fly-away hairs, lint or whiskers."""
    length = log_uniform(rng, 8, 160)
    roots, angles = body.roots(rng, int(log_uniform(rng, 600, 15000) / length) + 1, 6)
    angles += rng.normal(0, 0.9, len(roots))
    points = _grow(rng, roots, angles, length, 20, curl=log_uniform(rng, 0.04, 0.5))
    widths = _tapered(rng, points, log_uniform(rng, 0.2, 1.3))
    return Curves(points, widths, _dye(rng, points, paint))


def cords(rng: np.random.Generator, body: Body, paint: np.ndarray) -> Curves:
    """Thick strands that hang side by side, such as yarn, braids or twigs, in several colours."""
    width = log_uniform(rng, 2, 14)
    roots, angles = body.roots(rng, int(log_uniform(rng, 300, 2200) / width), 60)
    angles = rng.choice(angles) + rng.normal(0, log_uniform(rng, 0.05, 0.8), len(roots))
    points = _grow(rng, roots, angles, log_uniform(rng, 120, 400), 50, log_uniform(rng, 0.01, 0.08))
    colours = _dye(rng, points, paint)
    if rng.random() < 0.6:
        palette = np.stack([random_colour(rng) for _ in range(rng.integers(2, 8))])
        colours = palette[rng.integers(len(palette), size=(len(points), 1))]
    colours = colours * np.exp(rng.normal(0, rng.uniform(0, 0.15), (*points.shape[:2], 1)))
    colours *= np.linspace(rng.uniform(0.2, 0.8), 1.1, len(points))[:, None, None]
    widths = width * rng.uniform(0.7, 1.2, (len(points), 1)) * rng.uniform(0.9, 1.1, (1, 50))
    return Curves(points, widths, colours, roundness=rng.uniform(0.2, 0.8))


def leaves(rng: np.random.Generator, body: Body, paint: np.ndarray) -> list[Curves]:
    """Stems with blades, from grass and yarn to broad leaves; the far ones lie in shade."""
    length = log_uniform(rng, 18, 200)
    width = max(2.0, length * log_uniform(rng, 0.02, 0.6))
    count = int(np.clip(log_uniform(rng, 5e4, 4e5) / (length * width), 10, 1800))
    roots, angles = body.roots(rng, count // 6 + 1, 80)
    angles += rng.normal(0, 0.5, len(roots))
    stems = _grow(rng, roots, angles, log_uniform(rng, 20, 170), 12, curl=0.15)
    stem_widths = _tapered(rng, stems, log_uniform(rng, 1.2, 6))

    stem, node = rng.integers(len(stems), size=count), rng.integers(12, size=count)
    angles = angles[stem] + rng.normal(0, rng.uniform(0.3, 1.5), count)
    blades = _grow(rng, stems[stem, node], angles, length, 14, curl=log_uniform(rng, 0.03, 0.25))
    outline = np.sin(np.pi * np.linspace(0.02, 0.99, 14) ** rng.uniform(0.5, 1.3))
    widths = width * rng.uniform(0.3, 1.2, (count, 1)) * outline ** rng.uniform(0.1, 1.2)
    colours = (
        _dye(rng, blades, paint) * np.linspace(rng.uniform(0.2, 0.9), 1.15, count)[:, None, None]
    )
    flowers = rng.random(count) < rng.choice([0, 0, 0.15])
    colours[flowers] = random_colour(rng, "toy") * rng.uniform(0.7, 1.1, (flowers.sum(), 14, 1))
    return [
        Curves(stems, stem_widths, _dye(rng, stems, paint), roundness=0.4),
        Curves(blades, widths, colours, 1, rng.uniform(-0.4, 0.6), rng.uniform(0, 0.25)),
    ]


def fronds(rng: np.random.Generator, body: Body, paint: np.ndarray) -> list[Curves]:
    """Shafts with barbs on both sides: feathers if the barbs are fine, ferns if not."""
    roots, angles = body.roots(rng, int(rng.integers(5, 40)), 40)
    length, width = log_uniform(rng, 60, 220), log_uniform(rng, 0.4, 5)
    nodes = int(np.clip(length / width / rng.uniform(1, 3), 10, 150))
    shafts = _grow(rng, roots, angles, length, nodes, curl=0.5 / np.sqrt(nodes))
    step = np.diff(shafts, axis=1).reshape(-1, 2)
    sides = rng.uniform(0.4, 1.3) * np.array([[1], [-1]])
    angles = (np.arctan2(step[:, 1], step[:, 0]) + sides).ravel()
    angles += rng.normal(0, log_uniform(rng, 0.02, 0.4), len(angles))
    profile = np.tile(np.sin(np.linspace(0.7, 3, nodes - 1)), 2 * len(shafts))
    starts = np.tile(shafts[:, 1:].reshape(-1, 2), (2, 1))
    barbs = _grow(rng, starts, angles, profile * length * rng.uniform(0.08, 0.3), 5, curl=0.15)
    return [
        Curves(barbs, _tapered(rng, barbs, width), _dye(rng, barbs, paint)),
        Curves(shafts, _tapered(rng, shafts, 2), _dye(rng, shafts, paint)),
    ]


def net(rng: np.random.Generator, body: Body, paint: np.ndarray) -> list[Curves]:
    """Two or three sets of parallel threads, sagging together."""
    size, spacing = len(paint), log_uniform(rng, 4, 36)
    width, extent = max(0.5, spacing * rng.uniform(0.08, 0.55)), size * rng.uniform(0.15, 0.4)
    across, along = np.meshgrid(
        np.arange(-extent, extent, spacing), np.linspace(-extent, extent, 60), indexing="ij"
    )
    along = along * np.sqrt(1 - (across / extent) ** 2)
    sag = np.stack([noise(rng, size, 150), noise(rng, size, 150)], -1) * rng.uniform(2, 22)
    centre, turn = size * rng.uniform(0.35, 0.65, 2), rng.uniform(0, np.pi)
    sets = rng.integers(2, 4)
    threads, glint = [], rng.uniform(0.03, 0.7)
    for angle in turn + np.pi * np.arange(sets) / sets:
        turned = (across + 1j * along) * np.exp(1j * angle)
        points = centre + np.stack([turned.real, turned.imag], -1)
        points += _at(sag, points)
        widths = width * rng.uniform(0.85, 1.15, points.shape[:2])
        colours = _at(paint, points) * np.exp(rng.normal(0, glint, (*points.shape[:2], 1)))
        threads.append(Curves(points, widths, colours, roundness=0.3))
    return threads


def _at(field: np.ndarray, points: np.ndarray) -> np.ndarray:
    index = np.clip(points, 0, len(field) - 1).astype(int)
    return field[index[..., 1], index[..., 0]]


def _grow(
    rng: np.random.Generator,
    roots: np.ndarray,
    angles: np.ndarray,
    length: float | np.ndarray,
    nodes: int,
    curl: float,
    bend: float | np.ndarray = 0.0,
    wave: float = 0.0,
) -> np.ndarray:
    """[N, nodes, 2] curves whose heading drifts by `curl` a node and by `bend` in all."""
    count, t = len(roots), np.linspace(0, 1, nodes)
    turns = rng.normal(0, curl * 0.6, (count, nodes)) + rng.normal(0, curl * 0.4, (count, 1))
    heading = angles[:, None] + np.cumsum(turns, axis=1) + np.reshape(bend, (-1, 1)) * np.sqrt(t)
    heading += wave * np.sin(rng.uniform(6, 25) * t + rng.uniform(0, 7, (count, 1)))
    step = length * np.exp(rng.normal(0, 0.3, count)) / nodes
    steps = step[:, None, None] * np.stack([np.cos(heading), np.sin(heading)], axis=-1)
    return roots[:, None] + np.cumsum(steps, axis=1) - steps[:, :1]


def _bundle(rng: np.random.Generator, guides: np.ndarray, each: int, spread: float) -> np.ndarray:
    """`each` strands around every guide, which gather or fan out towards their uneven tips."""
    points = np.repeat(guides, each, axis=0)
    count, nodes, _ = points.shape
    position = np.linspace(0, nodes - 1.001, nodes) * rng.uniform(0.45, 1, (count, 1))
    node, strand, part = position.astype(int), np.arange(count)[:, None], (position % 1)[..., None]
    points = (1 - part) * points[strand, node] + part * points[strand, node + 1]
    t = np.linspace(0, 1, nodes)[:, None]
    gathered = rng.normal(0, spread, (count, 1, 2)) * (1 - rng.uniform(0, 0.9) * t)
    frizz = rng.standard_t(4, (count, 1, 2)) * t**2 + rng.normal(0, 0.5, (count, 1, 2)) * np.sin(
        4 * t
    )
    return points + gathered + spread * log_uniform(rng, 0.1, 1.2) * frizz


def _tapered(rng: np.random.Generator, points: np.ndarray, width: float) -> np.ndarray:
    taper = 1 - rng.uniform(0.3, 0.95) * np.linspace(0, 1, points.shape[1]) ** 2
    return width * rng.uniform(0.6, 1.3, (len(points), 1)) * taper


def _dye(
    rng: np.random.Generator, points: np.ndarray, paint: np.ndarray, bundle: int = 1
) -> np.ndarray:
    """Strands take the paint at their root or under them, with sheen and lighter tips."""
    count, nodes, _ = points.shape
    t = np.linspace(0, 1, nodes)
    colours = _at(paint, points if rng.random() < 0.4 else points[:, :1])
    contrast = log_uniform(rng, 0.04, 0.3)
    sheen = np.sin(rng.uniform(3, 10) * t + rng.uniform(0, 7, (count // bundle, 1)))
    light = np.repeat(sheen + rng.normal(0, 0.7, (count // bundle, 1)), bundle, axis=0)
    light = contrast * (light + rng.normal(0, 1, (count, 1))) + rng.normal(0.1, 0.25) * (t - 0.3)
    tint = np.exp(rng.normal(0, contrast / 5, (count, 1, 3)))
    colours = colours * np.exp(light)[..., None] * tint
    tips = rng.uniform(0, 0.5) * (rng.random() < 0.3) * t[:, None]
    return colours + tips * (random_colour(rng, "fur") ** 0.5 - colours)
