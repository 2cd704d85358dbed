// The editor: a photo and its marks -> a Guide -> the server -> the result on the stage.

import { $, onPick, setUpBackgrounds, setUpDivider } from "./controls.js";
import { Gestures } from "./gestures.js";
import { Guide } from "./guides.js";
import { History, drawMarks, isStroke } from "./marks.js";
import { isActive, setActivity, setAdvice, showProblem } from "./messages.js";
import { Newest, loadImage, openPhoto, watchSegmenters } from "./service.js";
import { Viewport } from "./viewport.js";

const TIPS = {
  keep: "Click on something that should stay.",
  drop: "Click on a part that should go.",
  box: "Drag a box round the subject.",
  "keep-brush": "Paint on what should stay.",
  "remove-brush": "Paint on what should go.",
  "soft-brush": "Paint over hair, fur or glass to have it worked out again.",
  move: "Drag to move. Scroll or pinch to zoom.",
};
const PIN_RADIUS = 11;

let photo = null;
let history = new History();
let guide = null; // of the marks as they are now
let savedMarks = null;
let segmenters = "unused";

const openings = new Newest();
const previews = new Newest();
const tools = [...document.getElementsByName("tool")];
const tool = () => tools.find((input) => input.checked).value;
const background = setUpBackgrounds(showProblem);
const viewport = new Viewport($("#stage"), () => {
  $("#zoom-fit").textContent = `${Math.round(100 * viewport.magnification)}%`;
});
const gestures = new Gestures($("#stage"), $("#cursor"), viewport, {
  tool,
  brushSize: () => $("#size").valueAsNumber,
  onDraft: showMarks,
  onMark: (mark) => edit(() => history.add(mark, PIN_RADIUS / viewport.scale)),
});

// The photo and its result

function open(file) {
  showProblem();
  setActivity("opening", "Opening…");
  openings.run(async () => openPhoto(await file), begin, (error) => {
    setActivity("opening");
    showProblem(error, () => open(file));
  });
}

function begin(opened) {
  URL.revokeObjectURL(photo?.url);
  [photo, history] = [opened, new History()];
  $("#ghost").src = $("#original").src = photo.url;
  $("#result").hidden = true;
  $("#marks").setAttribute("viewBox", `0 0 ${photo.width} ${photo.height}`);
  $("#about").textContent = `${photo.file.name} · ${photo.fullWidth} × ${photo.fullHeight}`;
  $("#automatic").checked = true;
  document.body.classList.remove("empty");
  viewport.fit(photo);
  $("#stage").focus({ focusVisible: false });
  setActivity("opening");
  loadSegmenters();
  refresh();
}

function loadSegmenters() {
  if (segmenters === "ready" || segmenters === "loading") return;
  segmenters = "loading";
  setActivity("segmenters", "Looking for the subject…");
  watchSegmenters(({ state, trouble }) => {
    segmenters = state;
    const waiting = "Getting the models that find subjects; the first time takes minutes. Brushes work now.";
    setActivity("segmenters", state === "loading" && waiting);
    if (state === "loading") return;
    const failed = state === "failed";
    $("#no-segmenters").hidden = !failed;
    $("#no-segmenters p").textContent = failed ? `Only the brushes work for now. ${trouble}` : "";
    for (const input of [...tools.slice(0, 3), $("#automatic")]) input.disabled = failed;
    if (tools.some((input) => input.checked && input.disabled)) chooseTool(tools[3]);
    refresh();
  });
}

function edit(change) {
  change();
  if (document.body.dataset.view === "result") chooseView("edit");
  refresh();
}

/** Brings the controls, and then the result, up to date with the marks. */
function refresh() {
  const [marks, ready] = [history.marks, segmenters === "ready"];
  const current = new Guide(photo, marks, { automatic: $("#automatic").checked, segmenters: ready });
  guide = current;
  showMarks();
  showProblem();
  $("#undo").disabled = !history.canUndo;
  $("#redo").disabled = !history.canRedo;
  $("#clear").disabled = !marks.length;
  $("#detail").disabled = photo.width === photo.fullWidth || !guide.isEnough;
  $("#download").disabled = $("#download-trimap").disabled = !guide.isEnough;
  const ways = ready ? "Click on the subject, or draw a box round it." : "Paint one stroke to keep and one to remove.";
  setAdvice(guide.isEnough ? "" : ways);
  setActivity("detail");
  setActivity("preview", guide.isEnough && (marks.length ? "Updating…" : "Looking for the subject…"));
  if (!guide.isEnough) {
    $("#result").hidden = true;
    return previews.run();
  }
  const done = async (blob, isNewest) => {
    if (await showResult(blob, isNewest)) setActivity("preview");
  };
  previews.run(() => current.preview(), done, (error) => {
    setActivity("preview");
    if (error.status === 400 && !marks.length) { // there is no subject to start from
      $("#automatic").checked = false;
      refresh();
      error.message = error.message.replace(/; mark one with --box.*/, ".");
    }
    showProblem(error, refresh);
  });
}

async function showResult(blob, isWanted) {
  const { src } = await loadImage(blob);
  const wanted = isWanted();
  URL.revokeObjectURL(wanted ? $("#result").src : src);
  if (wanted) Object.assign($("#result"), { src, hidden: false });
  return wanted;
}

function showMarks() {
  drawMarks($("#marks"), gestures.draft ? [...history.marks, gestures.draft] : history.marks);
}

// Full size

/** Runs `work` for the marks as they are now, once at a time. */
async function atFullSize(name, work) {
  if (isActive(name)) return;
  showProblem();
  setActivity(name, `Working at ${photo.fullWidth} × ${photo.fullHeight}…`);
  await work(guide).catch((error) => showProblem(error, () => atFullSize(name, work)));
  setActivity(name);
}

function download(output) {
  return atFullSize(output, async (current) => {
    const [marks, format] = [history.marks, output === "trimap" ? "png" : $("#format").value];
    const name = `${photo.file.name.replace(/\.[^.]*$/, "")}_${output}.${format}`;
    const file = await (output === "trimap"
      ? current.trimap()
      : current.fullSize({ format, background: background() }));
    const href = URL.createObjectURL(file);
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    savedMarks = marks;
  });
}

// Controls

function chooseTool(input) {
  if (input.disabled) return;
  input.checked = true;
  $("#stage").dataset.tool = input.value;
  $("#tip").textContent = TIPS[input.value];
  $("#size").disabled = !isStroke({ kind: input.value });
  gestures.cancel();
  gestures.resizeCursor();
}

function chooseView(view) {
  document.body.dataset.view = view;
  $(`[name=view][value=${view}]`).checked = true;
}

function resizeBrush(steps) {
  $("#size").valueAsNumber += 4 * steps;
  gestures.resizeCursor();
}

const undo = () => history.canUndo && edit(() => history.undo());
const redo = () => history.canRedo && edit(() => history.redo());
const CLICKS = {
  "#pick": () => $("#photo-file").click(),
  "#open": () => $("#photo-file").click(),
  "#demo": () => open(fetch("demo.png").then(async (reply) => new File([await reply.blob()], "astronaut.png"))),
  "#undo": undo,
  "#redo": redo,
  "#clear": () => edit(() => history.set([])),
  "#zoom-in": () => viewport.zoom(1.5),
  "#zoom-out": () => viewport.zoom(1 / 1.5),
  "#zoom-fit": () => viewport.fit(),
  "#download": () => download("cutout"),
  "#download-trimap": () => download("trimap"),
  "#detail": () => atFullSize("detail", async (current) => showResult(await current.fullSize(), () => current === guide)),
  "#dismiss": () => showProblem(),
  "#retry-segmenters": loadSegmenters,
};
const KEYS = {
  "+": CLICKS["#zoom-in"],
  "=": CLICKS["#zoom-in"],
  "-": CLICKS["#zoom-out"],
  0: CLICKS["#zoom-fit"],
  "[": () => resizeBrush(-1),
  "]": () => resizeBrush(1),
  c: () => chooseView(document.body.dataset.view === "compare" ? "edit" : "compare"),
  ...Object.fromEntries(tools.map((input, index) => [index + 1, () => chooseTool(input)])),
};

for (const [selector, action] of Object.entries(CLICKS)) $(selector).onclick = action;
$("#tools").onchange = ({ target }) => chooseTool(target);
$("#views").onchange = ({ target }) => chooseView(target.value);
$("#size").oninput = () => gestures.resizeCursor();
$("#automatic").onchange = refresh;
onPick($("#photo-file"), open);
setUpDivider();
chooseTool(tools[0]);
chooseView("edit");

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const withControl = { z: event.shiftKey ? redo : undo, y: redo };
  const action = (event.ctrlKey || event.metaKey ? withControl : KEYS)[key];
  if (!photo || !action) return;
  event.preventDefault();
  action();
});
addEventListener("paste", ({ clipboardData: { files } }) => files.length && open(files[0]));
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type !== "drop") return;
    if (event.dataTransfer.files.length) open(event.dataTransfer.files[0]);
    else showProblem(new Error("That is a link, not a file; save the photo, or copy it and paste it here."));
  });
}
addEventListener("beforeunload", (event) => {
  if (history.marks.length && history.marks !== savedMarks) event.preventDefault();
});
