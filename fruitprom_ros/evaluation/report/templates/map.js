// The map. A view lists the fruit that it shows, and where: { name, across, up, fruit, points }.

const STRETCHES = { fruit: 300, most: 40 }; // a view of more fruit than this can be seen in parts

function stretchesOf(view) {
  const [low, high] = extent(view.points.map(([along]) => along));
  const count = Math.min(Math.ceil(view.fruit.length / STRETCHES.fruit), STRETCHES.most);
  const cuts = count > 1 && high > low ? ticks([low, high], 2 * count).filter((cut) => cut > low && cut < high) : [];
  const ends = [Math.floor(10 * low) / 10, ...cuts, Math.ceil(10 * high) / 10];
  return [[low, high], ...(cuts.length ? ends.slice(1).map((end, index) => [ends[index], end]) : [])];
}

function padded([low, high]) {
  const margin = Math.max(0.04 * (high - low), 0.05);
  return [low - margin, high + margin];
}

function drawMap(fruit, state) {
  const view = data.views[state.view], stretches = stretchesOf(view), [low, high] = stretches[state.stretch];
  const names = stretches.map((ends, index) => (index ? `From ${ends.join(" to ")}` : "The whole length"));
  $("stretch").replaceChildren(...names.map((name, index) => new Option(name, index, false, index === state.stretch)));
  $("stretch").hidden = stretches.length === 1;

  const place = drawAxes(
    $("map"),
    { name: view.across, range: padded([low, high]) },
    { name: view.up, range: padded(extent(view.points.map(([, up]) => up))) },
  );
  const shown = view.fruit
    .map((index, row) => ({ one: fruit[index], point: view.points[row] }))
    .filter(({ point: [along] }) => along >= low && along <= high);
  const radius = Math.max(2.5, Math.min(9, Math.sqrt((30 * $("map").clientWidth) / shown.length)));
  const dots = shown.map(({ one, point }) => dot(one, place(...point), radius));
  const isPick = (each) => each.classList.contains("pick");
  const layers = [dots.filter((each) => !isPick(each)), dots.filter(isPick)];
  for (const each of layers.flat()) $("map").append(each);
  $("map").append(shape("circle", { class: "halo", r: radius + 6 }));
  markChosen(fruit, state);
}

function dot(one, [cx, cy], radius) {
  const isPick = one.verdict === "pick";
  return shape("circle", {
    class: isPick ? "dot pick" : "dot",
    cx,
    cy,
    r: isPick ? radius + 1 : radius,
    fill: colourOf(one.mean),
    role: "button",
    tabindex: -1,
    "aria-label": `${one.name}, ${titleOf(one)}`,
    "data-fruit": one.index,
  });
}

const dotOf = (index) => $("map").querySelector(`[data-fruit="${index}"]`);

function dotsInOrder() {
  return [...$("map").querySelectorAll(".dot")].sort((first, second) => first.cx.baseVal.value - second.cx.baseVal.value);
}

// The tab key stops at one dot only, so that a keyboard can get past a row of thousands.
function markChosen(fruit, state) {
  const chosen = dotOf(state.chosen), halo = $("map").querySelector(".halo");
  $("map").querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
  (chosen ?? dotsInOrder()[0])?.setAttribute("tabindex", 0);
  halo.style.display = chosen ? "" : "none";
  for (const name of chosen ? ["cx", "cy"] : []) halo.setAttribute(name, chosen.getAttribute(name));
  $("chosen").replaceChildren(chosen ? card(fruit[state.chosen], state) : element("p", { class: "muted" }, "Choose a dot to see its fruit."));
}

function moveAlongMap(event) {
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const dots = dotsInOrder();
  dots[dots.indexOf(event.target) + step]?.focus();
}

function drawKey() {
  const entry = (name, look) => element("span", {}, element("i", look), name);
  const stages = data.stages.map((name, index) => entry(spoken(name), { style: `background: ${stageColour(index)}` }));
  $("key").append(...stages, entry("a ring is a pick", { class: "pick" }));
}

function stageColour(index) {
  return colourOf(index / (data.stages.length - 1));
}
