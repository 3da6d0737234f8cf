// Runs the models that auditfolio exports. A row is a list of numbers: a category is its code, a missing value is null.
window.scoreRow = (() => {
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const sigmoid = (value) => 1 / (1 + Math.exp(-value));

  function interpolate(value, knots, table) {
    if (!knots.length) return 0;
    const above = knots.findIndex((knot) => knot > value);
    if (above <= 0) return table.at(above);
    const share = (value - knots[above - 1]) / (knots[above] - knots[above - 1]);
    return table[above - 1] + share * (table[above] - table[above - 1]);
  }

  const encodings = {
    ranks: ({ ranks, centres, lows, highs }, row) =>
      row.map((value, index) => {
        if (index in ranks) return ranks[index].at(value ?? -1);
        if (value === null || lows[index] === null) return NaN;
        return Math.fround(Math.min(Math.max(value, lows[index]), highs[index]) - centres[index]);
      }),
    smooth: ({ curves, flagged }, row) => [
      ...curves.map(([knots, table], index) => {
        if (!knots) return table.at(row[index] ?? -1);
        return row[index] === null ? 0 : interpolate(row[index], knots, table);
      }),
      ...flagged.map((index) => Number(row[index] === null)),
    ],
    shapes: ({ shapes }, row) =>
      shapes.map(([isCategory, points, terms, missing], index) => {
        if (row[index] === null) return missing;
        return isCategory ? (terms[points.indexOf(row[index])] ?? 0) : interpolate(row[index], points, terms);
      }),
    answers: ({ asked }, row) =>
      asked.map(([index, test, limit]) => {
        const value = row[index];
        if (value === null) return Number(test === "missing");
        return Number({ above: value > limit, up_to: value <= limit, is: value === limit, missing: false }[test]);
      }),
  };

  // The last weight of each unit is its bias.
  const dense = (layer, inputs) => layer.map((unit) => sum(inputs.map((input, at) => input * unit[at])) + unit.at(-1));

  function glu(layer, inputs) {
    const both = dense(layer, inputs);
    const half = both.length / 2;
    return both.slice(0, half).map((value, at) => value * sigmoid(both[half + at]));
  }

  function sparsemax(z) {
    let total = 0;
    const cut = Math.max(...[...z].sort((a, b) => b - a).map((value, at) => ((total += value) - 1) / (at + 1)));
    return z.map((value) => Math.max(value - cut, 0));
  }

  function network({ layers: [first, second, own, attention, output], owners, relaxation }, x) {
    const width = output.length - 1;
    const features = attention[0].length;
    const transform = (inputs, step) =>
      [second, own[step]].reduce(
        (hidden, layer) => glu(layer, hidden).map((value, at) => (hidden[at] + value) * Math.SQRT1_2),
        glu(first, inputs),
      );
    let hidden = transform(x, 0);
    let prior = Array(features).fill(1 / Math.sqrt(features));
    let margin = output.at(-1);
    attention.forEach((layer, step) => {
      const mask = sparsemax(dense(layer, hidden.slice(width)).map((value, at) => value * prior[at]));
      prior = prior.map((value, at) => value * (relaxation - mask[at]));
      hidden = transform(x.map((value, at) => (value * mask[owners[at]] * features) / 2), step + 1);
      margin += sum(hidden.slice(0, width).map((value, at) => Math.max(value, 0) * output[at]));
    });
    return margin;
  }

  const forms = {
    network,
    additive: (_, x) => sum(x),
    kernels: ({ centres, weights, gamma }, x) =>
      sum(centres.map((centre, at) => weights[at] * Math.exp(-gamma * sum(centre.map((c, i) => (c - x[i]) ** 2))))),
    forest: ({ roots, column, number, left, missing_right }, x) =>
      sum(
        roots.map((node) => {
          while (column[node] >= 0) {
            const value = x[column[node]];
            node = left[node] + (Number.isNaN(value) ? missing_right[node] : Number(value > number[node]));
          }
          return number[node];
        }),
      ),
  };

  function score({ encoding, form, slope, intercept, floor }, row) {
    const margin = slope * forms[form.kind](form, encodings[encoding.kind](encoding, row)) + intercept;
    return floor === undefined ? sigmoid(margin) : Math.max(margin, floor);
  }

  // A classifier has a part for each class. Its score is the probability of its `members`, and it flags if it picks one.
  return (model, row) => {
    if (!model.parts) return { score: score(model, row) };
    const probabilities = model.parts.map((part) => score(part, row) + Number.MIN_VALUE);
    const flagged = model.members.includes(probabilities.indexOf(Math.max(...probabilities)));
    return { score: sum(model.members.map((index) => probabilities[index])) / sum(probabilities), flagged };
  };
})();
