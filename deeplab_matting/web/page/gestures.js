// Mouse, pen, touch and keyboard on the stage, turned into marks and moves of the viewport.

import { isClick, isStroke } from "./marks.js";
import { clamp } from "./viewport.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SLIP = 8; // CSS pixels that a click may move, and that a box must span
const THINNEST = 2; // pixels of the copy; the server would not see a thinner stroke

export class Gestures {
  draft = null; // the mark that is being made
  #stage;
  #cursor;
  #viewport;
  #editor;
  #pointers = new Map();
  #moving = false;
  #spaceHeld = false;
  #aim = null;

  /** `editor` has tool(), brushSize(), onDraft() and onMark(mark). */
  constructor(stage, cursor, viewport, editor) {
    [this.#stage, this.#cursor, this.#viewport, this.#editor] = [stage, cursor, viewport, editor];
    stage.addEventListener("pointerdown", (event) => this.#press(event));
    stage.addEventListener("pointermove", (event) => this.#drag(event));
    stage.addEventListener("pointerup", (event) => this.#release(event));
    stage.addEventListener("pointercancel", (event) => { this.cancel(); this.#release(event); });
    stage.addEventListener("pointerleave", () => { cursor.hidden = true; });
    stage.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    // Or Chromium takes a quick stroke for a fling, and swallows the next tap to stop it.
    stage.addEventListener("touchmove", (event) => event.preventDefault(), { passive: false });
    stage.addEventListener("keydown", (event) => this.#key(event));
    stage.addEventListener("focus", () => stage.matches(":focus-visible") && this.#showAim(true));
    stage.addEventListener("blur", () => { this.cancel(); cursor.hidden = true; });
    addEventListener("keydown", (event) => this.#space(event, true));
    addEventListener("keyup", (event) => this.#space(event, false));
    addEventListener("blur", () => this.#space({ key: " " }, false));
  }

  cancel() {
    this.draft = null;
    this.#editor.onDraft();
  }

  /** After the tool or the brush's size has changed. */
  resizeCursor() {
    const size = this.#isBrush ? this.#editor.brushSize() : 14;
    this.#cursor.style.width = this.#cursor.style.height = `${size}px`;
  }

  get #isBrush() { return isStroke({ kind: this.#editor.tool() }); }

  #press(event) {
    if (event.button > 1) return;
    this.#stage.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, (this.#aim = this.#pointOf(event)));
    const moves = event.button === 1 || this.#spaceHeld || this.#editor.tool() === "move";
    this.#moving = moves || this.#pointers.size > 1;
    if (this.#moving) this.cancel();
    else this.#begin();
  }

  #drag(event) {
    const before = this.#spread();
    this.#aim = this.#pointOf(event);
    this.#showAim(this.#isBrush && event.pointerType !== "touch");
    if (!this.#pointers.has(event.pointerId)) return;
    this.#pointers.set(event.pointerId, this.#aim);
    if (this.draft && isClick(this.draft) && this.#fromStart() > SLIP) {
      this.cancel(); // dragging with a click tool moves the photo
      this.#moving = true;
    }
    if (!this.#moving) return this.#extend();
    const after = this.#spread();
    this.#viewport.pan(after.centre[0] - before.centre[0], after.centre[1] - before.centre[1]);
    if (before.gap && after.gap) this.#viewport.zoom(after.gap / before.gap, after.centre);
  }

  #release(event) {
    if (this.#pointers.delete(event.pointerId)) this.#finish();
  }

  #wheel(event) {
    event.preventDefault();
    // A trackpad's pinch comes as small steps with Ctrl.
    const steps = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 5 : 1);
    this.#viewport.zoom(Math.exp(-clamp(steps, -150, 150) / 500), this.#pointOf(event));
  }

  #space(event, held) {
    if (event.key !== " ") return;
    this.#spaceHeld = held;
    this.#stage.classList.toggle("grabbing", held);
    // Over the photo, it must not also press whichever button has the focus.
    if (this.#stage.matches(":hover") && !document.querySelector(":is(aside, header) :focus-visible")) {
      event.preventDefault?.();
    }
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    this.#aim ??= this.#viewport.centre;
    if (event.key in ARROWS) {
      const step = ARROWS[event.key].map((sign) => sign * (event.shiftKey ? 40 : 8));
      const wanted = this.#aim.map((at, axis) => at + step[axis]);
      if (this.#editor.tool() !== "move") {
        this.#aim = wanted.map((at, axis) => clamp(at, SLIP, this.#viewport.size[axis] - SLIP));
      }
      const beyond = this.#aim.map((at, axis) => at - wanted[axis]);
      if (beyond.some(Boolean)) this.#viewport.pan(...beyond);
      this.#extend();
    } else if (event.key === "Enter" && !event.repeat && this.#editor.tool() !== "move") {
      const isEnd = this.draft !== null;
      if (!isEnd) this.#begin();
      if (isEnd || (this.draft && isClick(this.draft))) this.#finish();
    } else if (event.key === "Escape") {
      this.cancel();
    } else {
      return;
    }
    event.preventDefault();
    this.#showAim(true);
  }

  #begin() {
    const [kind, point] = [this.#editor.tool(), this.#viewport.toPhoto(this.#aim)];
    const width = Math.max(THINNEST, this.#editor.brushSize() / this.#viewport.scale);
    this.draft = { kind, width, points: kind === "box" ? [point, point] : [point] };
    this.#editor.onDraft();
  }

  #extend() {
    if (!this.draft || isClick(this.draft)) return;
    const { kind, points } = this.draft;
    points[kind === "box" ? 1 : points.length] = this.#viewport.toPhoto(this.#aim);
    this.#editor.onDraft();
  }

  #finish() {
    const mark = this.draft;
    this.cancel();
    if (!mark) return;
    const size = [this.#viewport.photo.width, this.#viewport.photo.height];
    if (mark.kind === "box") {
      mark.points = mark.points.map((point) => point.map((at, axis) => clamp(at, 0, size[axis])));
      const [from, to] = mark.points;
      const least = Math.max(2, SLIP / this.#viewport.scale);
      if (from.some((at, axis) => Math.abs(at - to[axis]) < least)) return;
    } else if (!touches(mark.points, size)) {
      return;
    }
    this.#editor.onMark(mark);
  }

  #fromStart() {
    const [[x, y], [u, v]] = [this.draft.points[0], this.#viewport.toPhoto(this.#aim)];
    return Math.hypot(u - x, v - y) * this.#viewport.scale;
  }

  #spread() {
    const [a = [0, 0], b = a] = this.#pointers.values();
    return { centre: [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], gap: Math.hypot(a[0] - b[0], a[1] - b[1]) };
  }

  #pointOf(event) {
    const { left, top } = this.#stage.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  #showAim(shown) {
    const [x, y] = (this.#aim ??= this.#viewport.centre);
    Object.assign(this.#cursor.style, { left: `${x}px`, top: `${y}px` });
    this.#cursor.hidden = !shown;
  }
}

/** Whether the line through `points` enters the photo; a quick stroke may have none inside it. */
function touches(points, size) {
  return points.some((point, index) => {
    const last = points[index - 1] ?? point;
    return Array.from({ length: 32 }, (_, step) => step / 32).some((share) =>
      point.every((at, axis) => {
        const between = at + share * (last[axis] - at);
        return between >= 0 && between < size[axis];
      }));
  });
}
