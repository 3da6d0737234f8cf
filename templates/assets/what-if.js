// Change a case, and watch each model respond.
(() => {
  const { controls, people, models, positive, negative } = window.whatIf;
  const anyRuns = models.some(({ model }) => model);
  const about = make("p");
  const scores = make("div", { className: "scores", role: "status" });
  const plans = make("div", { className: "plans" });
  const fields = make("div", { className: "fields" });
  const chooser = makeMenu(people.map(({ name }) => name), () => choose(Number(chooser.value)));
  const reset = make("button", { type: "button", onclick: () => choose(number) }, "Reset");
  let number, person, row, shown, applied;

  // What was worked out beforehand for this row: from a plan, the case itself, or a curve.
  function lookUp(name, key, own, curves) {
    if (applied?.model === name) return applied[key];
    const [place, ...others] = row.flatMap((value, at) => (value === person.values[at] ? [] : [at]));
    if (place === undefined) return own[number];
    return others.length ? undefined : curves[place][number]?.[controls[place].values.indexOf(row[place])];
  }

  function percent(chance, threshold = Infinity) {
    return `${(100 * chance).toFixed(Math.abs(chance - threshold) < 0.001 ? 2 : 1)}%`;
  }

  function scoreLine(model) {
    const chance = model.model ? scoreRow(model.model, row) : lookUp(model.name, "after", model.scores, model.curves);
    const line = make("div", { className: "score" }, make("span", {}, model.label));
    line.dataset.model = model.name;
    if (chance === undefined) {
      line.append(make("small", {}, "not published: only single changes were scored"));
      return line;
    }
    const flagged = model.flagged ? lookUp(model.name, "flagged", model.flagged, model.flagged_curves) : chance >= model.threshold;
    const bar = make("span", { className: `bar ${flagged ? "flagged" : ""}` });
    bar.style.setProperty("--chance", percent(chance));
    if (model.threshold === null) bar.classList.add("no-threshold");
    else bar.style.setProperty("--threshold", percent(model.threshold));
    bar.title = model.threshold === null ? "it decides by its own rule" : `threshold ${percent(model.threshold)}`;
    line.append(bar, make("b", {}, percent(chance, model.threshold)), make("span", {}, flagged ? positive : negative));
    return line;
  }

  function showScores() {
    scores.replaceChildren(make("small", {}, `Chance of ${positive}. The tick is the threshold.`), ...models.map(scoreLine));
    [...fields.children].forEach((field, place) => field.classList.toggle("changed", row[place] !== person.values[place]));
  }

  function set(place, value, label) {
    // Without a model to run, the curves cover one change at a time.
    const others = anyRuns ? [] : row.flatMap((own, at) => (at !== place && own !== person.values[at] ? [at] : []));
    for (const at of others) {
      [row[at], shown[at]] = [person.values[at], person.shown[at]];
      fields.children[at].replaceWith(field(controls[at], at));
    }
    [row[place], shown[place], applied] = [value, label, undefined];
    showScores();
  }

  function field(control, place) {
    const options = new Map(control.values.map((value, at) => [value, control.shown[at]]));
    options.set(person.values[place], person.shown[place]).set(row[place], shown[place]);
    // A gap comes first: on a slider it is the far left.
    const values = [...options.keys()].sort((a, b) => (a ?? -Infinity) - (b ?? -Infinity));
    const current = make("b", {}, control.kind === "category" ? "" : shown[place]);
    const input =
      control.kind === "category"
        ? makeMenu(values.map((value) => options.get(value)))
        : make("input", { type: "range", min: 0, max: values.length - 1, ariaValueText: shown[place] });
    input.value = values.indexOf(row[place]);
    input.name = control.feature;
    input.oninput = () => {
      const value = values[input.value];
      if (input.type === "range") current.textContent = input.ariaValueText = options.get(value);
      set(place, value, options.get(value));
    };
    return make("label", {}, make("span", {}, control.label, " ", current), input);
  }

  function show(plan) {
    [row, shown, applied] = [[...person.values], [...person.shown], plan];
    for (const [feature, cell] of Object.entries(plan?.changes ?? {})) {
      const place = controls.findIndex((control) => control.feature === feature);
      const { kind, codes } = controls[place];
      row[place] = kind === "category" ? codes[cell] : kind === "date" ? Date.parse(cell) / 864e5 : cell;
      shown[place] = plan.shown[feature];
    }
    fields.replaceChildren(...controls.map(field));
    showScores();
  }

  function choose(chosen) {
    [number, person, chooser.value] = [chosen, people[chosen], chosen];
    about.textContent = person.about + (anyRuns ? "" : " The models are not published, so one value changes at a time.");
    const buttons = person.plans.map((plan) => make("button", { type: "button", onclick: () => show(plan) }, plan.label));
    plans.replaceChildren(...(buttons.length ? [make("h2", {}, "Apply a plan"), ...buttons] : []));
    show();
  }

  document.getElementById("what-if").append(make("p", {}, make("label", {}, "Case ", chooser), " ", reset), about, scores, fields, plans);
  const linked = Number(location.hash.replace("#case-", "")) - 1;
  choose(people[linked] ? linked : 0);
})();
