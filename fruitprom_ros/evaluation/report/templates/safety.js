// Wrong picks and fruit left, counted against the labels under the limits in force.

const Z_90 = 1.6449;
const MISTAKES_SHOWN = 24;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const inHundred = (share) => (share > 0 && share < 0.01 ? "under 1" : Math.round(100 * share));

// As `share_interval` in metrics/picking.py: Wilson's, allowing for fruit in one image being alike.
function shareInterval(counts, totals) {
  const total = sum(totals), share = sum(counts) / total;
  const variance = sum(counts.map((count, image) => (count - share * totals[image]) ** 2)) / total ** 2;
  const size = variance ? Math.min(total, (share * (1 - share)) / variance) : total;
  const pull = Z_90 ** 2 / size, middle = (share + pull / 2) / (1 + pull);
  const half = Math.sqrt(pull * share * (1 - share) + pull ** 2 / 4) / (1 + pull);
  return [Math.max(middle - half, 0), Math.min(middle + half, 1)];
}

// Picks in each image, by what their label says.
function tally(checked, gates) {
  const none = () => data.available.map(() => 0);
  const counts = { inside: none(), outside: none(), coarse: none(), none: none() };
  for (const one of checked) if (verdictOf(one, gates) === "pick") counts[one.label][one.image] += 1;
  const judged = counts.inside.map((right, image) => right + counts.outside[image]);
  const left = counts.inside.map((right, image) => data.available[image] - right);
  return { wrong: counts.outside, judged, left, unlabelled: sum(counts.none) };
}

function drawAnswer(id, counts, totals, sentence, ifNone) {
  const [low, high] = shareInterval(counts, totals), total = sum(totals);
  $(id).textContent = total ? sentence(inHundred(sum(counts) / total)) : ifNone;
  $(`${id}-range`).textContent = total
    ? `Likely between ${Math.floor(100 * low + 1e-6)} and ${Math.ceil(100 * high - 1e-6)} (90% interval), from ${sum(counts)} of ${total}.`
    : "";
}

function drawSafety(checked, gates) {
  const { wrong, judged, left, unlabelled } = tally(checked, gates), wanted = data.window;
  drawAnswer("wrong", wrong, judged, (count) => `${count} in 100 picks are wrong.`, "No labelled fruit is picked.");
  drawAnswer("left", left, data.available, (count) => `${count} in 100 ${wanted} fruit are left on the plant.`, `No fruit is labelled ${wanted}.`);
  $("evidence").textContent = unlabelled ? `Picks that match no label, and so may not be fruit at all, are not counted: ${unlabelled}.` : "";
  drawTrade(checked, gates);

  const mistakes = checked.filter(isWrongPick).sort((first, second) => second.probability - first.probability);
  $("mistakes").replaceChildren(...mistakes.slice(0, MISTAKES_SHOWN).map((one) => card(one, gates)));
  $("mistakes-caption").textContent = mistakes.length
    ? `Wrong picks at these limits, surest first: ${$("mistakes").children.length} of ${mistakes.length}.`
    : "No labelled fruit is wrongly picked at these limits.";
}

function drawTrade(checked, gates) {
  const pointAt = (minProbability) => {
    const { wrong, judged, left } = tally(checked, { ...gates, minProbability });
    return [(100 * sum(left)) / (sum(data.available) || 1), (100 * sum(wrong)) / (sum(judged) || 1)];
  };
  const levels = Array.from({ length: 41 }, (_, step) => 1 - (1 - data.leastProbability) * (step / 40) ** 2);
  const points = [...levels, gates.minProbability].sort((first, second) => first - second).map(pointAt);
  const worst = extent(points.map(([, wrong]) => wrong))[1];
  const place = drawAxes(
    $("trade"),
    { name: `${data.window} fruit left, in 100`, range: [0, 100] },
    { name: "wrong picks, in 100", range: [0, Math.max(1.1 * worst, 5)] },
  );
  const [cx, cy] = place(...pointAt(gates.minProbability));
  $("trade").append(shape("polyline", { points: points.map((point) => place(...point)).join(" ") }), shape("circle", { cx, cy, r: 6 }));
}

// With no labels, all that there is to go by is the model's own probabilities.
function drawExpectation(fruit) {
  const picks = fruit.filter((one) => one.verdict === "pick");
  const [picked, all] = [picks, fruit].map((some) => sum(some.map((one) => one.probability)));
  $("expectation").textContent = picks.length
    ? `The model believes that ${inHundred(1 - picked / picks.length)} in 100 picks would be wrong, and that `
      + `${inHundred(1 - picked / all)} in 100 ${data.window} fruit would be left. On a new farm it can be far out.`
    : "";
}
