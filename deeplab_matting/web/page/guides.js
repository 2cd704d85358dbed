// From marks to the command's flags, for the screen-size copy and for the photo itself.

import { isStroke } from "./marks.js";
import { cutout } from "./service.js";

const INKS = { "keep-brush": "#ffffff", "remove-brush": "#000000", "soft-brush": "#808080" };

/** One state of the work on a photo. `automatic` starts from the subject that the server finds. */
export class Guide {
  #photo;
  #marks;
  #automatic;
  #trimap = null;

  constructor(photo, marks, { automatic, segmenters }) {
    this.#photo = photo;
    this.#marks = segmenters ? marks : marks.filter(isStroke);
    this.#automatic = segmenters && automatic && !this.#of("box").length;
  }

  /** Whether the marks say what the subject is. */
  get isEnough() {
    const has = (kind) => this.#of(kind).length > 0;
    const strokesAlone = has("keep-brush") && has("remove-brush") && !has("drop");
    return this.#automatic || has("box") || has("keep") || strokesAlone;
  }

  /** The copy's bytes never change, so the server encodes it only once. */
  async preview(more) {
    return cutout({ image: this.#photo.copy, ...(await this.#fields()), ...more });
  }

  /**
   * The preview's trimap guides the photo itself. Sent again, the marks might pick other parts
   * at another size; this way all that the preview settled stays, and only its edges are redone.
   */
  async fullSize(more) {
    const guide = this.#isShrunk ? { trimap: await this.trimap() } : await this.#fields();
    return cutout({ image: this.#photo.file, ...guide, ...more });
  }

  /** At the size of the upright photo. */
  async trimap() {
    if (!this.#trimap) {
      const small = await createImageBitmap(await this.preview({ output: "trimap" }));
      const { fullWidth, fullHeight } = this.#photo;
      this.#trimap = await paint("trimap.png", fullWidth, fullHeight, (context) => {
        context.imageSmoothingEnabled = false;
        context.drawImage(small, 0, 0, fullWidth, fullHeight);
      });
    }
    return this.#trimap;
  }

  get #isShrunk() {
    return this.#photo.width < this.#photo.fullWidth || this.#photo.height < this.#photo.fullHeight;
  }

  #of(kind) {
    return this.#marks.filter((mark) => mark.kind === kind);
  }

  async #fields() {
    const texts = (kind, round) => this.#of(kind).map(({ points }) => points.flat().map(round).join());
    const strokes = this.#marks.filter(isStroke);
    const { width, height } = this.#photo;
    return {
      automatic: this.#automatic,
      box: texts("box", Math.round),
      keep: texts("keep", Math.floor),
      drop: texts("drop", Math.floor),
      scribbles: strokes.length && (await paint("Your brushwork", width, height, (context) => {
        context.lineCap = context.lineJoin = "round";
        for (const stroke of strokes) trace(context, stroke);
      })),
    };
  }
}

function trace(context, { kind, points, width }) {
  context.strokeStyle = INKS[kind];
  context.lineWidth = width;
  context.beginPath();
  context.moveTo(points[0][0] - 0.01, points[0][1]); // a line of no length would not be drawn
  for (const point of points) context.lineTo(...point);
  context.stroke();
}

async function paint(name, width, height, draw) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  if (context) draw(context);
  const png = context && (await new Promise((resolve) => canvas.toBlob(resolve)));
  canvas.width = 0; // frees its pixels now
  if (!png) throw new Error(`This browser cannot draw ${width} × ${height} pixels; use a computer's.`);
  return new File([png], name, { type: png.type });
}
