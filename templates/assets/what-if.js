// Change a case, and watch each model respond.
(() => {
  const { controls, people, models, positive, negative, output } = window.whatIf;
  const anyRuns = models.some(({ model }) => model);
  const about = make("p");
  const scores = make("div", { className: "scores", role: "status" });
  const plans = make("div", { className: "plans" });
  const fields = make("div", { className: "fields" });
  const chooser = makeMenu(people.map(({ name }) => name), () => restart(Number(chooser.value)));
  const reset = make("button", { type: "button", onclick: () => restart(number) }, "Reset");
  // `emptied` is the control whose box holds no number, while it is being edited.
  let number, person, row, shown, applied, emptied;

  // What was worked out beforehand for this row: from a plan, the case itself, or a curve.
  function lookUp(name, key, own, curves) {
    if (applied?.model === name) return applied[key];
    const [index, ...others] = row.flatMap((value, at) => (value === person.values[at] ? [] : [at]));
    if (index === undefined) return own[number];
    return others.length ? undefined : curves[index][number]?.[controls[index].values.indexOf(row[index])];
  }

  // With one more decimal where it would otherwise look like the threshold.
  function written(score, threshold) {
    const isNear = threshold !== null && Math.abs(score - threshold) * output.scale < 10 ** -output.decimals;
    const digits = output.decimals + Number(isNear);
    const format = { minimumFractionDigits: digits, maximumFractionDigits: digits };
    return (score * output.scale).toLocaleString("en-US", format).replace("-", "−") + output.suffix;
  }

  const along = (score) => `${100 * Math.min(Math.max((score - output.low) / (output.high - output.low), 0), 1)}%`;

  function respond({ name, model, scores, curves, flagged, flagged_curves }) {
    if (model) return scoreRow(model, row);
    return { score: lookUp(name, "after", scores, curves), flagged: flagged && lookUp(name, "flagged", flagged, flagged_curves) };
  }

  function scoreLine(model) {
    const { threshold } = model;
    const { score, flagged = output.decides && score >= threshold } = respond(model);
    const line = make("div", { className: "score" }, make("span", {}, model.label));
    line.dataset.model = model.name;
    if (emptied || score === undefined) {
      const reason = emptied ? `Enter a number for “${emptied.label}”.` : "This model is not published, so only one value can be changed at a time.";
      line.append(make("small", {}, reason));
      return line;
    }
    const bar = make("span", { className: `bar ${flagged ? "flagged" : ""}` });
    bar.style.setProperty("--score", along(score));
    if (threshold === null) bar.classList.add("no-threshold");
    else bar.style.setProperty("--threshold", along(threshold));
    const decision = make("span", {}, !output.decides ? "" : flagged ? positive : negative);
    if (output.statesRule) decision.append(" ", make("small", {}, threshold === null ? "(by its own rule)" : `(threshold ${written(threshold, score)})`));
    line.append(bar, make("b", {}, written(score, threshold)), decision);
    return line;
  }

  // A case's own value needs no warning, however unusual it is.
  function warnings() {
    const isOutside = ({ range }, at) => range && row[at] !== null && row[at] !== person.values[at] && (row[at] < range.low || row[at] > range.high);
    return controls.filter(isOutside).map(({ range }) => make("p", { className: "out-of-range" }, range.warning));
  }

  function showPlans() {
    const own = person.plans.filter(({ modelLabel }) => !window.chosenModel || modelLabel === window.chosenModel);
    const buttons = own.map((plan) => make("button", { type: "button", onclick: () => (show(plan), remember()) }, plan.label));
    const offered = buttons.length ? buttons : [make("p", {}, `There is no plan for ${window.chosenModel}. Other models have one.`)];
    plans.replaceChildren(...(person.plans.length ? [make("h2", {}, "Apply a recourse plan"), ...offered] : []));
  }

  function showScores() {
    const chosen = models.filter(({ label }) => label === window.chosenModel);
    const [audited, baselines] = [false, true].map((wanted) => (chosen.length ? chosen : models).filter(({ baseline }) => baseline === wanted));
    scores.replaceChildren(
      make("small", {}, output.caption),
      ...audited.map(scoreLine),
      ...(baselines.length ? [make("small", {}, "Interpretable baselines, for comparison. They are not audited."), ...baselines.map(scoreLine)] : []),
      ...warnings(),
    );
    [...fields.children].forEach((field, index) => field.classList.toggle("changed", row[index] !== person.values[index]));
  }

  function remember() {
    const changes = controls.flatMap(({ feature }, at) => (row[at] === person.values[at] ? [] : [[`set.${feature}`, row[at] ?? ""]]));
    const rest = new URLSearchParams(applied ? { plan: person.plans.indexOf(applied) + 1 } : changes);
    keepInAddress(`case-${number + 1}${rest.size ? `&${rest}` : ""}`);
  }

  function set(index, value, label) {
    // Without a model to run, the curves cover one change at a time.
    const others = anyRuns ? [] : row.flatMap((own, at) => (at !== index && own !== person.values[at] ? [at] : []));
    for (const at of others) {
      [row[at], shown[at]] = [person.values[at], person.shown[at]];
      fields.children[at].replaceWith(field(controls[at], at));
    }
    [row[index], shown[index], applied] = [value, label, undefined];
    showScores();
    remember();
  }

  function field(control, index) {
    const options = new Map(control.values.map((value, at) => [value, control.shown[at]]));
    options.set(person.values[index], person.shown[index]).set(row[index], shown[index]);
    const values = [...options.keys()].sort((a, b) => (a ?? -Infinity) - (b ?? -Infinity));
    if (control.kind !== "category") return numberField(control, index, options, values.filter((value) => value !== null));
    const menu = makeMenu(values.map((value) => options.get(value)));
    Object.assign(menu, { name: control.feature, value: values.indexOf(row[index]) });
    menu.oninput = () => set(index, values[menu.value], options.get(values[menu.value]));
    return make("div", {}, make("label", {}, make("span", {}, control.label), menu));
  }

  // A slider; a box to type in, where a model can score any number; and a tick for a value that is not recorded.
  function numberField(control, index, options, values) {
    const typed = anyRuns && control.kind === "number";
    const current = typed ? make("input", { type: "number", step: "any", autocomplete: "off", ariaLabel: control.label }) : make("b");
    const slider = make("input", { type: "range", min: 0, max: values.length - 1, name: control.feature, autocomplete: "off", ariaLabel: control.label });
    const missing = make("input", { type: "checkbox", autocomplete: "off" });
    const reflect = () => {
      missing.checked = row[index] === null;
      slider.value = missing.checked ? values.length >> 1 : values.filter((value) => value < row[index]).length;
      slider.classList.toggle("unset", missing.checked);
      slider.ariaValueText = shown[index];
      if (!typed) current.textContent = missing.checked ? "" : shown[index];
      else if (document.activeElement !== current) current.value = row[index] ?? "";
    };
    const change = (value, isEmptied = false) => {
      emptied = isEmptied ? control : undefined;
      set(index, value, options.get(value) ?? String(value));
      reflect();
    };
    slider.oninput = () => change(values[slider.value]);
    missing.oninput = () => change(missing.checked ? null : (person.values[index] ?? values[slider.value] ?? null));
    // An emptied box is not scored. If it is left empty, it returns to the case's own value.
    current.oninput = () => (Number.isFinite(current.valueAsNumber) ? change(current.valueAsNumber) : change(person.values[index], true));
    current.onblur = () => (emptied ? change(row[index]) : reflect());
    reflect();
    const tick = options.has(null) ? [make("label", {}, missing, " not recorded")] : [];
    return make("div", {}, make("span", {}, control.label, " ", current), slider, ...tick);
  }

  function show(plan) {
    [row, shown, applied, emptied] = [[...person.values], [...person.shown], plan, undefined];
    for (const [feature, cell] of Object.entries(plan?.changes ?? {})) {
      const index = controls.findIndex((control) => control.feature === feature);
      const { kind, codes } = controls[index];
      row[index] = kind === "category" ? codes[cell] : kind === "date" ? Date.parse(cell) / 864e5 : cell;
      shown[index] = plan.shown[feature];
    }
    fields.replaceChildren(...controls.map(field));
    showScores();
  }

  function choose(chosen) {
    [number, person, chooser.value] = [chosen, people[chosen], chosen];
    about.textContent = person.about + (anyRuns ? "" : " The models are not published, so only one value can be changed at a time.");
    showPlans();
    show();
  }

  function restart(chosen) {
    choose(chosen);
    remember();
  }

  function restore(state) {
    const linked = Number([...state.keys()][0]?.replace("case-", "")) - 1;
    choose(people[linked] ? linked : 0);
    if (person.plans[state.get("plan") - 1]) return show(person.plans[state.get("plan") - 1]);
    controls.forEach((control, index) => {
      const typed = state.get(`set.${control.feature}`);
      const value = typed === "" ? null : Number(typed ?? NaN);
      const at = control.values.indexOf(value);
      if (at >= 0 || (control.kind === "number" && Number.isFinite(value))) [row[index], shown[index]] = [value, control.shown[at] ?? typed];
    });
    fields.replaceChildren(...controls.map(field));
    showScores();
  }

  scores.style.setProperty("--figure", `${Math.max(written(output.low, null).length, written(output.high, null).length) + 1}ch`);
  document.getElementById("what-if").append(make("p", {}, make("label", {}, "Case ", chooser), " ", reset), about, scores, plans, fields);
  followAddress(restore);
  // Another class shows the same changed case. A plan belongs to one class, so there it is only the case.
  for (const link of document.querySelectorAll("nav.outputs a")) link.onclick = () => void (link.hash = location.hash.replace(/&plan=.*/, ""));
  addEventListener("modelchoice", showScores);
  addEventListener("modelchoice", showPlans);
})();
