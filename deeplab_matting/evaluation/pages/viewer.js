// Zooms and pans all the `.frame`s in `stage` as one. They are of one size, and so are their pictures.
function makeViewer(stage, controls) {
  const MOST_ZOOM = 32, CLICK_ZOOM = 5, DRAG_PIXELS = 4, KEY_PAN = 0.2;
  const frames = [...stage.querySelectorAll(".frame")], picture = frames[0].querySelector("img");
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  let zoom = 1;
  // Which point is in the middle of the frames, in shares of the picture from its centre, so that
  // it stays there when the window changes size.
  let spot = [0, 0];

  function sizes() {
    const frame = [frames[0].clientWidth, frames[0].clientHeight];
    const natural = [picture.naturalWidth, picture.naturalHeight];
    const scale = zoom * Math.min(frame[0] / natural[0], frame[1] / natural[1]);
    return { frame, scale, shown: natural.map((side) => side * scale) };
  }

  // Looks this many screen pixels further right and down, as far as the picture's edge, and draws.
  function pan(by = [0, 0]) {
    readout.value = `${zoom}×`;
    stage.classList.toggle("zoomed", zoom > 1);
    const { frame, scale, shown } = sizes();
    if (!(shown[0] > 0)) return;  // hidden or not yet loaded; either ends in another call
    spot = spot.map((share, axis) => {
      const reach = Math.max(0, 1 - frame[axis] / shown[axis]) / 2;
      return clamp(share + by[axis] / shown[axis], -reach, reach);
    });
    const shift = spot.map((share, axis) => `${-share * shown[axis]}px`);
    stage.style.setProperty("--view", `translate(${shift}) scale(${zoom})`);
    stage.classList.toggle("magnified", zoom > 1 && scale > 2);
  }

  // The point at `anchor`, in pixels from the middle of a frame, stays where it is.
  function zoomTo(factor, anchor = [0, 0]) {
    const before = zoom;
    zoom = clamp(factor, 1, MOST_ZOOM);
    if (zoom === 1) spot = [0, 0];
    pan(anchor.map((offset) => offset * (zoom / before - 1)));
  }
  const zoomIn = () => zoomTo(Math.round(zoom * 1.5)), zoomOut = () => zoomTo(Math.round(zoom / 1.5));

  add(controls, "button", "−", { ariaLabel: "Zoom out", onclick: zoomOut });
  const readout = add(controls, "output", "1×", { ariaLabel: "Zoom" });
  add(controls, "button", "+", { ariaLabel: "Zoom in", onclick: zoomIn });

  for (const frame of frames) {
    let last, dragged;
    frame.onpointerdown = (event) => {
      if (!event.isPrimary || event.button) return;
      [last, dragged] = [event, false];
      frame.setPointerCapture(event.pointerId);
    };
    frame.onpointermove = (event) => {
      if (!frame.hasPointerCapture(event.pointerId) || !event.isPrimary) return;
      const by = [last.clientX - event.clientX, last.clientY - event.clientY];
      dragged ||= Math.hypot(...by) > DRAG_PIXELS;
      if (!dragged) return;
      last = event;
      pan(by);
    };
    frame.onclick = (event) => {
      if (dragged) return;
      const { x, y, width, height } = frame.getBoundingClientRect();
      zoomTo(zoom > 1 ? 1 : CLICK_ZOOM, [event.clientX - x - width / 2, event.clientY - y - height / 2]);
    };
  }
  picture.addEventListener("load", () => pan());
  new ResizeObserver(() => pan()).observe(frames[0]);

  const panKey = (...direction) => () => pan(sizes().frame.map((side, axis) => side * direction[axis] * KEY_PAN));
  const reset = () => zoomTo(1);
  const keys = {
    "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: reset,
    "Shift+ArrowLeft": panKey(-1, 0), "Shift+ArrowRight": panKey(1, 0),
    "Shift+ArrowUp": panKey(0, -1), "Shift+ArrowDown": panKey(0, 1),
  };
  return { keys, reset };
}
