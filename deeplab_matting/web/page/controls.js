// The controls that change only how the result is shown: its background, and the divider.

import { openPhoto } from "./service.js";
import { clamp } from "./viewport.js";

export const $ = (selector) => document.querySelector(selector);

/** Calls `use` with each file that is picked, even the same one twice. */
export function onPick(input, use) {
  input.addEventListener("change", () => {
    const [file] = input.files;
    input.value = "";
    if (file) use(file);
  });
}

/** Returns a function that gives the `background` field: nothing, a colour or a file. */
export function setUpBackgrounds(showProblem) {
  let chosen, choices = 0, photoUrl;
  const choose = (control, value, css) => {
    chosen = value;
    choices++;
    for (const other of $("#backgrounds").elements) {
      other.classList.toggle("chosen", other === control);
      if (other.type === "radio") other.checked = other === control;
    }
    $("#background").style.background = css;
    $("#format [value=jpg]").disabled = !value;
    if (!value && $("#format").value === "jpg") $("#format").value = "png";
  };
  for (const input of document.querySelectorAll("#backgrounds :is([type=radio], [type=color])")) {
    if (input.type === "radio") input.style.background = input.value;
    for (const type of ["input", "click"]) {
      input.addEventListener(type, () => choose(input, input.value, input.value));
    }
  }
  $("#background-photo").onclick = () => $("#background-file").click();
  onPick($("#background-file"), async (picked) => {
    const turn = ++choices;
    const photo = await openPhoto(picked).catch(showProblem);
    if (!photo || turn !== choices) return;
    URL.revokeObjectURL(photoUrl);
    photoUrl = photo.url;
    choose($("#background-photo"), photo.file, `#fff url("${photo.url}") center / cover`);
  });
  choose($("#backgrounds [type=radio]"), "", "");
  return () => chosen;
}

export function setUpDivider() {
  const divider = $("#divider");
  let percent;
  const place = (wanted) => {
    percent = clamp(wanted, 2, 98);
    $("main").style.setProperty("--split", `${percent}%`);
    divider.setAttribute("aria-valuenow", Math.round(percent));
  };
  divider.onpointerdown = (event) => divider.setPointerCapture(event.pointerId);
  divider.onpointermove = (event) => {
    const { left, width } = $("main").getBoundingClientRect();
    if (divider.hasPointerCapture(event.pointerId)) place((100 * (event.clientX - left)) / width);
  };
  divider.onkeydown = ({ key }) =>
    place(percent + ({ ArrowLeft: -2, ArrowDown: -2, ArrowRight: 2, ArrowUp: 2 }[key] ?? 0));
  place(50);
}
