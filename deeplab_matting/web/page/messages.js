// What the page says over the photo: what is going on, what to do next, and what went wrong.

import { $ } from "./controls.js";

const activities = new Map();
let advice = "";

export const isActive = (name) => activities.has(name);

/** Says that `name` is going on, or with no `text` that it has ended. */
export function setActivity(name, text) {
  if (text) activities.set(name, text);
  else activities.delete(name);
  showStatus();
}

/** Shown while nothing is going on. */
export function setAdvice(text) {
  advice = text;
  showStatus();
}

/** With no `error`, takes the message away. `retry` is offered unless the input was at fault. */
export function showProblem(error, retry) {
  $("#problem").hidden = !error;
  $("#problem p").textContent = error?.message ?? "";
  $("#retry").hidden = !retry || [400, 403, 413].includes(error.status);
  $("#retry").onclick = retry;
}

function showStatus() {
  $("#stage").setAttribute("aria-busy", activities.size > 0);
  $("#status").textContent = [...activities.values()].at(-1) ?? advice;
}
