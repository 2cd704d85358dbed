// Zoom and pan: where the photo's copy lies on the stage. Stage points are CSS pixels.

const TOP = 62; // clear of the floating controls
const EDGE = 20;
const KEPT_IN_SIGHT = 60;
const CLOSEST = 8; // screen pixels for one of the photo's own

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Viewport {
  photo = null;
  scale = 1;
  #x = 0;
  #y = 0;
  #fitted = true;
  #stage;
  #onChange;

  constructor(stage, onChange) {
    this.#stage = stage;
    this.#onChange = onChange;
    new ResizeObserver(() => this.photo && (this.#fitted ? this.fit() : this.#apply())).observe(stage);
  }

  get size() { return [this.#stage.clientWidth, this.#stage.clientHeight]; }
  get centre() { return this.size.map((side) => side / 2); }
  /** Screen pixels for one of the full-size photo's. */
  get magnification() { return (this.scale * this.photo.width) / this.photo.fullWidth; }

  fit(photo = this.photo) {
    this.photo = photo;
    const [width, height] = this.size;
    this.scale = this.#fittingScale();
    this.#x = (width - this.scale * photo.width) / 2;
    this.#y = (height + TOP - EDGE - this.scale * photo.height) / 2;
    this.#fitted = true;
    this.#apply();
  }

  /** What lies under the stage point (x, y) stays there. */
  zoom(factor, [x, y] = this.centre) {
    const fitting = this.#fittingScale();
    const most = Math.max(4 * fitting, (CLOSEST * this.photo.fullWidth) / this.photo.width);
    const change = clamp(this.scale * factor, fitting / 2, most) / this.scale;
    this.scale *= change;
    this.pan((x - this.#x) * (1 - change), (y - this.#y) * (1 - change));
  }

  pan(across, down) {
    this.#x += across;
    this.#y += down;
    this.#fitted = false;
    this.#apply();
  }

  toPhoto([x, y]) {
    return [(x - this.#x) / this.scale, (y - this.#y) / this.scale];
  }

  #fittingScale() {
    const [width, height] = this.size;
    const room = [width - 2 * EDGE, height - TOP - EDGE].map((side) => Math.max(side, 40));
    return Math.min(room[0] / this.photo.width, room[1] / this.photo.height);
  }

  #apply() {
    const [width, height] = [this.scale * this.photo.width, this.scale * this.photo.height];
    const x = (this.#x = clamp(this.#x, KEPT_IN_SIGHT - width, this.size[0] - KEPT_IN_SIGHT));
    const y = (this.#y = clamp(this.#y, KEPT_IN_SIGHT - height, this.size[1] - KEPT_IN_SIGHT));
    for (const [name, value] of Object.entries({ x, y, width, height })) {
      this.#stage.style.setProperty(`--${name}`, `${value}px`);
    }
    this.#stage.style.setProperty("--scale", this.scale);
    this.#onChange();
  }
}
