// One fruit: the decision on it under the limits in force, and its card.

function rowsOf(columns) {
  return columns.name.map((_, index) => {
    const row = Object.fromEntries(Object.keys(columns).map((key) => [key, columns[key][index]]));
    return { ...row, index, mean: row.alpha / (row.alpha + row.beta) };
  });
}

// The planner has given each fruit's verdict for each way that the gate on probability can fall.
function verdictOf(one, { maxStd, minProbability }) {
  if (one.std > maxStd) return "uncertain";
  return one.probability >= minProbability ? one.ifLikely : one.ifNarrow;
}

const isWrongPick = (one) => one.verdict === "pick" && one.label === "outside";
const isLeft = (one) => one.verdict !== "pick" && one.label === "inside";

function colourOf(maturity) {
  return `rgb(${data.colours[Math.round(maturity * (data.colours.length - 1))]})`;
}

// Rounded down, so that a fruit that just fails never seems to pass.
function percent(share) {
  return `${Math.floor(1000 * share + 1e-6) / 10}%`;
}

function titleOf(one) {
  if (one.verdict === "pick") return isWrongPick(one) ? "Wrong pick" : "Pick";
  return `Skip: ${data.reasons[one.verdict].title.toLowerCase()}`;
}

function curve({ alpha, beta, mean }) {
  const xs = Array.from({ length: 50 }, (_, step) => (step + 0.5) / 50);
  const logs = xs.map((x) => (alpha - 1) * Math.log(x) + (beta - 1) * Math.log(1 - x));
  const peak = Math.max(...logs), [low, high] = data.windowEnds;
  const outline = xs.map((x, step) => `${100 * x},${22 - 20 * Math.exp(logs[step] - peak)}`);
  return shape(
    "svg",
    { viewBox: "0 0 100 22", role: "img", "aria-label": `Maturity is about ${mean.toFixed(2)}` },
    shape("rect", { class: "window", x: 100 * low, width: 100 * (high - low), height: 22 }),
    shape("path", { class: "edges", d: data.edges.map((edge) => `M${100 * edge},0v22`).join("") }),
    shape("polygon", { points: `0,22 ${outline.join(" ")} 100,22`, fill: colourOf(mean) }),
  );
}

function card(one, { maxStd, minProbability }) {
  const line = (text, fails) => element("span", fails ? { class: "fails" } : {}, text);
  const std = (Math.ceil(1000 * one.std) / 1000).toFixed(3);
  const isRuledOut = one.std > maxStd || one.probability < minProbability;
  const caption = element(
    "figcaption",
    {},
    element("b", { class: "verdict" }, titleOf(one)),
    isRuledOut || one.verdict === "pick" ? "" : line(data.reasons[one.verdict].detail, true),
    line(`${percent(one.probability)} chance of ${data.window} (needs\u00a0${percent(minProbability)})`, one.probability < minProbability),
    line(`Standard deviation ${std} (limit\u00a0${maxStd})`, one.std > maxStd),
    line(`Likeliest stage: ${spoken(data.stages[one.stage])}`),
    element("small", { class: "note" }, one.note),
    element("small", { class: "name" }, one.name),
  );
  const picture = one.picture ? element("img", { src: one.picture, alt: `The fruit, ${one.name}` }) : "";
  const kind = isWrongPick(one) ? "wrong" : one.verdict === "pick" ? "pick" : "skip";
  return element("figure", { class: kind }, picture, curve(one), caption);
}
