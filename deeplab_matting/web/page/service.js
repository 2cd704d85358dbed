// Talking to the server. Every request carries all that it needs, so tabs share nothing.

/** Rejects with an Error whose message can be shown, and whose `status` is 0 if nobody answered. */
async function post(path, fields = {}) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    for (const part of [value].flat()) if (part) body.append(name, part);
  }
  let reply, content;
  try {
    reply = await fetch(path, { method: "POST", body: Object.keys(fields).length ? body : null });
    content = await reply.blob();
  } catch {
    throw failure("The server does not answer; check that it is running.", 0);
  }
  if (reply.ok) return { content, headers: reply.headers };
  const said = await content.text().then(JSON.parse).catch(() => null);
  throw failure(said?.detail ?? `The request failed with status ${reply.status}.`, reply.status);
}

function failure(message, status) {
  return Object.assign(new Error(message), { status });
}

/** The file that the command would write, given its flags as `fields`. */
export async function cutout(fields) {
  return (await post("v1/cutout", fields)).content;
}

/** A photo, and the server's upright, screen-size copy, which any browser can draw. */
export async function openPhoto(picked) {
  // Read now, as the file on disk may have changed by the time of the download.
  const file = new File([await picked.arrayBuffer()], picked.name || "photo");
  const { content, headers } = await post("v1/preview", { image: file });
  const [fullWidth, fullHeight] = headers.get("Photo-Size").split("x").map(Number);
  const copy = new File([content], file.name, { type: content.type });
  const { src: url, naturalWidth: width, naturalHeight: height } = await loadImage(copy);
  return { file, fullWidth, fullHeight, copy, url, width, height };
}

/** Decoded, so that it shows without a flicker. The caller revokes its `src`. */
export async function loadImage(blob) {
  const image = new Image();
  await new Promise((resolve, reject) => {
    image.onload = resolve;
    image.onerror = () => reject(new Error("This browser cannot show a picture of that size."));
    image.src = URL.createObjectURL(blob);
  });
  await image.decode().catch(() => {}); // it refuses pictures too large to keep decoded
  return image;
}

/** Has the server load its segmenters, and reports each {state, trouble} until that ends. */
export async function watchSegmenters(report) {
  for (let state = "loading"; state === "loading"; ) {
    const news = await post("v1/segmenters")
      .then(async ({ content }) => JSON.parse(await content.text()))
      .catch((error) => ({ state: "failed", trouble: error.message }));
    report(news);
    state = news.state;
  }
}

/** Runs one task at a time, skips those that were overtaken, and reports only the newest. */
export class Newest {
  #wanted = null;
  #running = false;

  /** `task` may return a promise. Without one, this only cancels what came before. */
  async run(task, done, failed) {
    this.#wanted = task && { task, done, failed };
    if (this.#running) return;
    this.#running = true;
    while (this.#wanted) {
      const job = this.#wanted;
      const isNewest = () => job === this.#wanted;
      try {
        const value = await job.task();
        if (isNewest()) await job.done(value, isNewest);
      } catch (error) {
        if (isNewest()) job.failed(error);
      }
      if (isNewest()) this.#wanted = null;
    }
    this.#running = false;
  }
}
