// What the user has marked, in pixels of the photo's screen-size copy. A mark is one of
//   {kind: "keep" | "drop", points: [[x, y]]}
//   {kind: "box", points: [corner, corner]}
//   {kind: "keep-brush" | "remove-brush" | "soft-brush", points, width}

const SVG = "http://www.w3.org/2000/svg";

export const isStroke = (mark) => mark.kind.endsWith("-brush");
export const isClick = (mark) => mark.kind === "keep" || mark.kind === "drop";

/** Every state that the marks have been in. The lists are never changed, only replaced. */
export class History {
  #states = [[]];
  #at = 0;

  get marks() { return this.#states[this.#at]; }
  get canUndo() { return this.#at > 0; }
  get canRedo() { return this.#at < this.#states.length - 1; }

  undo() { if (this.canUndo) this.#at--; }
  redo() { if (this.canRedo) this.#at++; }
  set(marks) { this.#states.splice(++this.#at, Infinity, marks); }

  /** A box replaces the last one. A click takes away another within `reach`, or changes its kind. */
  add(mark, reach) {
    const [x, y] = mark.points[0];
    const isNear = ({ points: [[u, v]] }) => Math.hypot(u - x, v - y) <= Math.max(reach, 1.5);
    const replaced = this.marks.find((old) =>
      isClick(mark) ? isClick(old) && isNear(old) : mark.kind === "box" && old.kind === "box");
    const rest = this.marks.filter((old) => old !== replaced);
    this.set(isClick(mark) && replaced?.kind === mark.kind ? rest : [...rest, mark]);
  }
}

export function drawMarks(svg, marks) {
  const strokes = element("g", { class: "strokes" }, marks.filter(isStroke).map(shapeOf));
  svg.replaceChildren(strokes, ...marks.filter((mark) => !isStroke(mark)).map(shapeOf));
}

function shapeOf(mark) {
  const [[x, y], [u, v] = []] = mark.points;
  const tint = { class: mark.kind.replace("-brush", "") };
  if (isStroke(mark)) {
    const points = [[x, y], ...mark.points].join(" "); // twice, or a dab would not show
    return element("polyline", { ...tint, points, "stroke-width": mark.width });
  }
  if (mark.kind === "box") {
    const size = { width: Math.abs(u - x), height: Math.abs(v - y) };
    return element("rect", { ...tint, ...size, x: Math.min(x, u), y: Math.min(y, v) });
  }
  const sign = element("path", { d: mark.kind === "keep" ? "M-4 0h8M0-4v8" : "M-4 0h8" });
  const pin = element("g", { class: "pin" }, [element("circle", { r: 10 }), sign]);
  return element("g", { ...tint, transform: `translate(${x} ${y})` }, [pin]);
}

function element(name, attributes, children = []) {
  const made = document.createElementNS(SVG, name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}
