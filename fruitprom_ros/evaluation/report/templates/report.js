// The page is drawn from `state` alone, controls included, so the two cannot disagree.

const PAGE = 48; // cards
const fruit = rowsOf(data.fruit);
const checked = data.checked === "fruit" ? fruit : data.checked && rowsOf(data.checked);
const run = { maxStd: data.maxStd, minProbability: data.minProbability };
const placed = new Set(data.views.flatMap((view) => view.fruit));
const { verdicts } = data;
const state = { ...run, verdict: "", stage: "", order: "seen", view: 0, stretch: 0, chosen: null };
if (history.state?.report === data.id) Object.assign(state, history.state);
let listed = [];

const FILTERS = {
  "": { name: "Every decision", keeps: () => true },
  ...(checked === fruit && {
    wrong: { name: "Wrong picks", keeps: isWrongPick },
    left: { name: `Skipped, but labelled ${data.window}`, keeps: isLeft },
    unlabelled: { name: "Picks with no label", keeps: (one) => one.verdict === "pick" && one.label === "none" },
  }),
  ...Object.fromEntries(verdicts.map((verdict) => [verdict, { name: data.reasons[verdict].title, keeps: (one) => one.verdict === verdict }])),
};
const RANKS = { seen: () => 0, ripest: (one) => -one.mean, widest: (one) => -one.std };

function draw() {
  for (const one of [...fruit, ...(checked || [])]) one.verdict = verdictOf(one, state);
  drawLimits();
  drawTotals();
  if (checked) drawSafety(checked, state);
  // On a phone, the answers at the top are out of sight of the sliders.
  $("outcome").textContent = ["headline", "wrong", "left"].map((id) => $(id)?.textContent ?? "").join("\n").trim();
  if ($("expectation")) drawExpectation(fruit);
  if (placed.size) drawMap(fruit, state);
  drawList();
  for (const id of ["verdict", "stage", "order", "view"]) if ($(id)) $(id).value = state[id];
}

const isAsRun = () => state.maxStd === run.maxStd && state.minProbability === run.minProbability;

function drawLimits() {
  const float = (value) => (Number.isInteger(value) ? value.toFixed(1) : value); // as ROS needs it
  Object.assign($("probability"), { value: state.minProbability, ariaValueText: percent(state.minProbability) });
  Object.assign($("std"), { value: state.maxStd, ariaValueText: state.maxStd });
  $("probability-value").textContent = percent(state.minProbability);
  $("std-value").textContent = state.maxStd;
  $("parameters").textContent = [
    "/**/harvest_planner:",
    "  ros__parameters:",
    `    window: ${JSON.stringify(data.windowSetting)}`,
    `    min_probability: ${float(state.minProbability)}`,
    `    max_std: ${float(state.maxStd)}`,
  ].join("\n");
  $("certified").textContent = data.certified && isAsRun()
    ? "These limits are certified, and the model carries them, so you need not set them."
    : "These limits are uncertified: no promise about wrong picks comes with them.";
  $("restore").disabled = isAsRun();
}

function drawTotals() {
  const count = (test) => fruit.filter(test).length;
  const picks = (gates) => count((one) => verdictOf(one, gates) === "pick");
  $("headline").textContent = `${picks(state)} of ${fruit.length} fruit would be picked`
    + (isAsRun() ? "." : `, against ${picks(run)} at this run's limits.`);
  const bar = (name, size, colour) => [
    element("span", {}, name),
    element("b", {}, size),
    element("i", { style: `width: ${(100 * size) / (fruit.length || 1)}%; background: ${colour}` }),
  ];
  $("by-verdict").replaceChildren(...verdicts.flatMap((verdict) => (
    bar(FILTERS[verdict].name, count(FILTERS[verdict].keeps), verdict === "pick" ? "var(--ink)" : "")
  )));
  $("by-stage").replaceChildren(...data.stages.flatMap((name, index) => (
    bar(spoken(name), count((one) => one.stage === index), stageColour(index))
  )));
}

function drawList() {
  const rank = RANKS[state.order], isStage = (one) => state.stage === "" || one.stage === Number(state.stage);
  const matching = fruit.filter((one) => FILTERS[state.verdict].keeps(one) && isStage(one));
  listed = matching.filter((one) => one.picture).sort((first, second) => rank(first) - rank(second));
  $("shown").textContent = `${matching.length} fruit${listed.length < matching.length ? `, of which ${listed.length} have a card` : ""}`;
  $("fruit").replaceChildren();
  showMore();
}

function showMore() {
  const shown = $("fruit").children.length;
  $("fruit").append(...listed.slice(shown, shown + PAGE).map(listedCard));
  $("more").hidden = shown + PAGE >= listed.length;
}

function listedCard(one) {
  const figure = card(one, state);
  if (!placed.has(one.index)) return figure;
  const button = element("button", { "aria-label": `Show on the map: ${one.name}` }, "Show on the map");
  button.onclick = () => {
    if (!dotOf(one.index)) change({ view: data.views.findIndex((view) => view.fruit.includes(one.index)), stretch: 0 });
    $("map").scrollIntoView({ block: "center" });
    dotOf(one.index).focus();
  };
  figure.append(button);
  return figure;
}

function change(changes, redraw = draw) {
  Object.assign(state, changes);
  redraw();
  clearTimeout(change.saving); // browsers limit how often the history may be written
  change.saving = setTimeout(save, 200);
}

function save() {
  history.replaceState({ ...state, report: data.id }, "");
}

function chooseDot({ target }) {
  if (target.dataset.fruit) change({ chosen: Number(target.dataset.fruit) }, () => markChosen(fruit, state));
}

function startMap() {
  $("view").append(...data.views.map((view, index) => new Option(view.name, index)));
  $("view").hidden = data.views.length === 1;
  $("view").onchange = () => change({ view: Number($("view").value), stretch: 0 });
  $("stretch").onchange = () => change({ stretch: Number($("stretch").value) });
  $("map").parentNode.addEventListener("focusin", chooseDot);
  $("map").parentNode.addEventListener("click", chooseDot);
  $("map").parentNode.addEventListener("keydown", moveAlongMap);
  $("unplaced").textContent = placed.size < fruit.length ? `${fruit.length - placed.size} fruit have no position, and so no dot.` : "";
  drawKey();
}

const sliderValue = (id) => Math.max(Number($(id).valueAsNumber.toFixed(3)), Number($(id).min));
$("probability").oninput = () => change({ minProbability: sliderValue("probability") });
$("std").oninput = () => change({ maxStd: sliderValue("std") });
$("restore").onclick = () => change(run);
$("verdict").append(...Object.entries(FILTERS).map(([value, { name }]) => new Option(name, value)));
$("stage").append(new Option("Every stage", ""), ...data.stages.map((name, index) => new Option(spoken(name), index)));
$("filters").onchange = ({ target }) => change({ [target.id]: target.value }, drawList);
$("more").onclick = showMore;
if (placed.size) startMap();

let width = innerWidth; // a phone's height changes as it scrolls, and that needs no redrawing
addEventListener("resize", () => width !== (width = innerWidth) && draw());
addEventListener("beforeunload", save);
addEventListener("pageshow", draw); // on Back, the browser resets controls after this script ran
draw();
