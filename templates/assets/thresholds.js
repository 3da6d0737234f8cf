// One slider for the threshold, and what it does to the errors and to each group.
(() => {
  const { models, positive, negative, rounding, verb } = window.thresholds;
  const MIN_FOR_A_RATE = 50;
  const tables = make("div", { role: "status" });
  const current = make("b");
  const slider = make("input", { type: "range", min: 0, autocomplete: "off", oninput: moved });
  const chooser = makeMenu(models.map(({ label }) => label), pick);

  const count = (number) => number.toLocaleString("en");
  // A count under the rounding is given as none.
  const ends = (number) => (number ? [number - rounding / 2, number + rounding / 2] : [0, Math.max(0, rounding - 1)]);

  // The range that the rounded counts allow, so that it never contradicts an exact rate on another page.
  function rate(sides, cut) {
    const total = (counts, end) => counts.reduce((sum, number) => sum + ends(number)[end], 0);
    const [flagged, rows] = [sides.map((side) => side.flagged[cut]), sides.map((side) => side.rows)];
    if (total(rows, 1) < MIN_FOR_A_RATE) return "too few";
    const [low, high] = [total(flagged, 0) / total(rows, 1), Math.min(1, total(flagged, 1) / total(rows, 0))];
    return `${Math.floor(100 * low)}% to ${Math.ceil(100 * high)}%`;
  }

  function show() {
    const model = models[chooser.value];
    const cut = Number(slider.value);
    current.textContent = slider.ariaValueText = model.cuts[cut] + (cut === model.current ? " (in use)" : "");
    const { positives, negatives, unknown } = model.all;
    const line = (name, side) => (side ? [[name, count(side.flagged[cut]), count(side.rows - side.flagged[cut])]] : []);
    const confusion = makeTable(
      ["Approximate count", `${verb} ${positive}`, `${verb} ${negative}`],
      [...line(`Actually ${positive}`, positives), ...line(`Actually ${negative}`, negatives), ...line(positives ? "No outcome" : "All", unknown)],
    );
    const groups = model.attributes.map(({ label, groups }) =>
      makeTable(
        [label, `${verb} ${positive}`, ...(positives ? ["True positive rate", "False positive rate"] : [])],
        groups.map(({ label, ...sides }) => [
          label,
          ...[Object.values(sides), ...(positives ? [[sides.positives], [sides.negatives]] : [])].map((some) => rate(some, cut)),
        ]),
      ),
    );
    tables.replaceChildren(confusion, ...groups);
  }

  function moved() {
    show();
    keepInAddress(new URLSearchParams({ model: models[chooser.value].label, step: slider.value }));
  }

  function pick() {
    const { label } = models[chooser.value];
    window.chooseModel?.(label);
    keepInAddress(new URLSearchParams({ model: label, step: slider.value }));
  }

  // The page's chosen model wins. A step in the address applies only to the model that it was set for.
  function restore() {
    const state = new URLSearchParams(location.hash.slice(1));
    const numberOf = (label) => models.findIndex((model) => model.label === label);
    const number = [window.chosenModel, state.get("model")].map(numberOf).find((index) => index >= 0) ?? 0;
    const model = models[number];
    chooser.value = number;
    slider.max = model.cuts.length - 1;
    slider.value = (state.get("model") === model.label && state.get("step")) || model.current;
    show();
  }

  const control = make("label", { className: "wide" }, make("span", {}, "Threshold ", current), slider);
  document.getElementById("thresholds").append(make("p", {}, make("label", {}, "Model ", chooser)), control, tables);
  followAddress(restore);
  addEventListener("modelchoice", restore);
})();
