"use strict";
// Plays the paths that rdsb/figures/player.py packs. A stage is a canvas and a draw function.
const COLOURS = { path: "#0072b2", data: "#d55e00", ink: "#1f2933", muted: "#6b7580", faint: "#d5dae0" };
const WIDTH = 560, RESOLUTION = 2, SECONDS = 5, REST = 0.25;
const element = (id) => document.getElementById(id);
const unpack = (text) => new Float32Array(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const { players, coastlines } = JSON.parse(element("bridges").textContent);
const slider = element("time");

function canvasOf(height, textScale = 1) {
  const canvas = document.createElement("canvas");
  canvas.width = RESOLUTION * WIDTH;
  canvas.height = RESOLUTION * height;
  const pen = canvas.getContext("2d");
  pen.scale(RESOLUTION, RESOLUTION);
  pen.font = `${13 * textScale}px system-ui, sans-serif`;
  pen.textBaseline = "middle";
  element("stages").append(canvas);
  return pen;
}

// `place(values, index)` gives a point's position on the canvas, or null if it is hidden.
function dots(pen, values, size, place, colour, alpha, radius = 1.9) {
  pen.fillStyle = colour;
  pen.globalAlpha = alpha;
  for (let i = 0; i < values.length; i += size) {
    const at = place(values, i);
    if (!at) continue;
    pen.beginPath();
    pen.arc(at[0], at[1], radius, 0, 2 * Math.PI);
    pen.fill();
  }
  pen.globalAlpha = 1;
}

function line(pen, values, size, place, colour) {
  pen.beginPath();
  for (let i = 0, down = false; i < values.length; i += size) {
    const at = place(values, i);
    if (at) down ? pen.lineTo(...at) : pen.moveTo(...at);
    down = Boolean(at);
  }
  pen.strokeStyle = colour;
  pen.lineWidth = 0.8;
  pen.stroke();
}

// The points between two frames. One that moves further than `seam` jumps instead of gliding.
function between(frames, times, time, size, seam) {
  const length = frames.length / times.length;
  const next = Math.max(1, times.findIndex((t, i) => t >= time || i === times.length - 1));
  const share = (time - times[next - 1]) / (times[next] - times[next - 1]);
  const [a, b] = [next - 1, next].map((i) => frames.subarray(i * length, (i + 1) * length));
  return a.map((value, i) => {
    const step = b[i] - value;
    return value + step * (Math.abs(step) > seam[i % size] ? Math.round(share) : share);
  });
}

function graticule() {
  const values = [];
  const add = (lon, lat) => values.push(Math.cos(lat) * Math.cos(lon), Math.cos(lat) * Math.sin(lon), Math.sin(lat));
  const degree = Math.PI / 180;
  for (let fixed = -180; fixed < 180; fixed += 30) {
    for (let lat = -90; lat <= 90; lat += 2) add(fixed * degree, lat * degree);
    add(NaN, NaN);
    if (Math.abs(fixed) >= 90) continue;
    for (let lon = -180; lon <= 180; lon += 2) add(lon * degree, fixed * degree);
    add(NaN, NaN);
  }
  return values;
}

function globe(stage, times) {
  const pen = canvasOf(WIDTH), canvas = pen.canvas, middle = WIDTH / 2;
  const frames = unpack(stage.frames), data = unpack(stage.data), grid = graticule();
  const coast = stage.coast ? unpack(coastlines) : [];
  let { longitude, latitude, zoom } = stage;
  const radius = () => (middle - 4) * zoom;
  const turn = (x, y) => {
    longitude -= x / radius();
    latitude = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, latitude + y / radius()));
    redraw();
  };
  const magnify = (factor) => {
    zoom = Math.max(1, Math.min(1e5, zoom * factor));
    redraw();
  };
  canvas.className = "globe";
  canvas.tabIndex = 0;
  let held = null;
  canvas.onpointerdown = (event) => {
    held = event;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointerup = canvas.onpointercancel = () => (held = null);
  canvas.onpointermove = (event) => {
    if (!held) return;
    const scale = WIDTH / canvas.clientWidth;
    turn(scale * (event.clientX - held.clientX), scale * (event.clientY - held.clientY));
    held = event;
  };
  canvas.onwheel = (event) => {
    if (document.activeElement !== canvas) return; // Until it is clicked, the page scrolls.
    event.preventDefault();
    magnify(Math.exp(-0.25 * Math.sign(event.deltaY)));
  };
  canvas.onkeydown = (event) => {
    const step = { ArrowLeft: [30, 0], ArrowRight: [-30, 0], ArrowUp: [0, 30], ArrowDown: [0, -30] }[event.key];
    const factor = { "+": 1.3, "-": 1 / 1.3 }[event.key];
    if (step) turn(...step);
    else if (factor && !event.ctrlKey && !event.metaKey) magnify(factor);
    else return;
    event.preventDefault();
  };
  return (time, withData) => {
    const [cosLon, sinLon, cosLat, sinLat] = [longitude, latitude].flatMap((a) => [Math.cos(a), Math.sin(a)]);
    const place = (v, i) => {
      const towards = v[i] * cosLon + v[i + 1] * sinLon, east = v[i + 1] * cosLon - v[i] * sinLon;
      if (!(towards * cosLat + v[i + 2] * sinLat > 0)) return null;
      const scale = radius() / Math.hypot(v[i], v[i + 1], v[i + 2]);
      return [middle + scale * east, middle - scale * (v[i + 2] * cosLat - towards * sinLat)];
    };
    const shade = pen.createRadialGradient(middle, middle, 0.5 * radius(), middle, middle, radius());
    shade.addColorStop(0, "#fafbfd");
    shade.addColorStop(1, "#e6ebf1");
    pen.clearRect(0, 0, WIDTH, WIDTH);
    pen.beginPath();
    pen.arc(middle, middle, radius(), 0, 2 * Math.PI);
    pen.fillStyle = shade;
    pen.strokeStyle = COLOURS.muted;
    pen.fill();
    pen.stroke();
    line(pen, grid, 3, place, COLOURS.faint);
    line(pen, coast, 3, place, COLOURS.muted);
    if (withData) dots(pen, data, 3, place, COLOURS.data, 0.35);
    dots(pen, between(frames, times, time, 3, [2, 2, 2]), 3, place, COLOURS.path, 0.75);
  };
}

// The frame of a flat stage: its pen, where a point goes, and a function that draws it empty.
function paper(stage, textScale) {
  const [left, right, bottom, top] = stage.extent;
  const unit = 13 * textScale, margin = stage.axes.length ? 4.6 * unit : 4, head = 1.8 * unit;
  const width = WIDTH - margin - (stage.axes.length ? 1.6 * unit : 4), height = width * stage.aspect;
  const pen = canvasOf(head + height + margin, textScale);
  const x = (value) => margin + (width * (value - left)) / (right - left);
  const y = (value) => head + (height * (top - value)) / (top - bottom);
  const place = (v, i) =>
    v[i] >= left && v[i] <= right && v[i + 1] >= bottom && v[i + 1] <= top ? [x(v[i]), y(v[i + 1])] : null;
  const edge = stage.outline ? unpack(stage.outline) : [left, top, right, top, right, bottom, left, bottom];
  const text = (words, atX, atY, align = "center", angle = 0) => {
    pen.save();
    pen.translate(atX, atY);
    pen.rotate(angle);
    pen.textAlign = align;
    pen.fillStyle = COLOURS.ink;
    pen.fillText(words, 0, 0);
    pen.restore();
  };
  const clear = () => {
    pen.clearRect(0, 0, pen.canvas.width, pen.canvas.height);
    line(pen, [...edge, edge[0], edge[1]], 2, (v, i) => [x(v[i]), y(v[i + 1])], COLOURS.muted);
    text(stage.name, margin + width / 2, head / 2);
    const [across, up] = stage.axes;
    for (const [value, label] of across?.ticks ?? []) text(label, x(value), y(bottom) + unit);
    for (const [value, label] of up?.ticks ?? []) text(label, margin - 5, y(value), "right");
    if (across) text(across.name, margin + width / 2, y(bottom) + 2.5 * unit);
    if (up) text(up.name, 0.7 * unit, head + height / 2, "center", -Math.PI / 2);
  };
  return { pen, place, clear, x, y, seam: [(right - left) / 2, (top - bottom) / 2] };
}

function flat(stage, times, textScale) {
  const { pen, place, clear, seam } = paper(stage, textScale);
  const frames = unpack(stage.frames), data = unpack(stage.data), radius = 1.9 * Math.sqrt(textScale);
  return (time, withData) => {
    clear();
    if (withData) dots(pen, data, 2, place, COLOURS.data, 0.35, radius);
    dots(pen, between(frames, times, time, 2, seam), 2, place, COLOURS.path, 0.75, radius);
  };
}

function histogram(stage, times, textScale) {
  const { pen, clear, x, y, seam } = paper(stage, textScale);
  const frames = unpack(stage.frames), data = unpack(stage.data);
  const BARS = 48, left = stage.extent[0], step = (stage.extent[1] - left) / BARS;
  const shares = (values) => {
    const bars = new Float64Array(BARS); // A typed array ignores what falls outside it.
    for (let i = 0; i < values.length; i += 2) bars[Math.floor((values[i] - left) / step)] += 2 / values.length;
    return bars;
  };
  const at = (time) => shares(between(frames, times, time, 2, seam));
  const tallest = 1.1 * Math.max(...[shares(data), ...times.map(at)].map((bars) => Math.max(...bars)));
  const show = (bars, colour, alpha) => {
    pen.fillStyle = colour;
    pen.globalAlpha = alpha;
    bars.forEach((share, i) =>
      pen.fillRect(x(left + i * step), y(0), x(left + step) - x(left) - 1, y(share / tallest) - y(0)));
    pen.globalAlpha = 1;
  };
  return (time, withData) => {
    clear();
    if (withData) show(shares(data), COLOURS.data, 0.35);
    show(at(time), COLOURS.path, 0.65);
  };
}

let stages = [], horizon = 1, request = null;

function redraw() {
  const time = slider.valueAsNumber * horizon;
  element("clock").textContent = `t = ${time.toPrecision(3)}`;
  for (const draw of stages) draw(time, element("with-data").checked);
}

function choose(index) {
  const { times, note, stages: declared } = players[index];
  const textScale = Math.max(1, 0.58 * declared.length);
  element("stages").replaceChildren();
  stages = declared.map((stage) => ({ globe, flat, histogram })[stage.kind](stage, times, textScale));
  horizon = times.at(-1);
  const turning = declared[0].kind === "globe" ? "Drag to turn the globe; click it and scroll to zoom." : "";
  element("hint").textContent = `${turning} ${note}`;
  redraw();
}

function pause() {
  cancelAnimationFrame(request);
  request = null;
  element("play").textContent = "Play";
}

// From the prior to the data, as samples are drawn, with a rest on arrival.
function play() {
  const done = slider.valueAsNumber > 0 ? 1 - slider.valueAsNumber : 0, started = performance.now();
  const tick = () => {
    const progress = (done + (performance.now() - started) / (1000 * SECONDS)) % (1 + REST);
    slider.value = Math.max(0, 1 - progress);
    redraw();
    request = requestAnimationFrame(tick);
  };
  element("play").textContent = "Pause";
  tick();
}

element("play").onclick = () => (request === null ? play() : pause());
slider.oninput = () => {
  pause();
  redraw();
};
element("with-data").onchange = redraw;
element("chooser")?.addEventListener("change", (event) => choose(event.target.selectedIndex));
choose(element("chooser")?.selectedIndex ?? 0);
