// Draws each chart when it comes into view, and all of them for print. plotly.js is fetched only by a page that has one.
(() => {
  const plots = [...document.querySelectorAll(".chart .plot")];
  // The report's own file is laid out as on paper, even on a screen.
  const isPaper = "paper" in document.body.dataset;
  if (!plots.length && !isPaper) return;

  // No tool bar: it would cover the legend on a phone, and its share button sends data to Plotly's cloud.
  const config = { responsive: true, displayModeBar: false };
  const INK = "#222";
  // The width of an A4 page inside its margins, and the height that leaves room for a heading.
  const PRINT_WIDTH = 660;
  const PRINT_HEIGHT = 780;
  const SYMBOLS = { circle: "●", "circle-open": "○", square: "■", diamond: "◆", "triangle-up": "▲", "triangle-down": "▼", cross: "✚", x: "✖", star: "★" };
  let printing = isPaper;

  const library = new Promise((resolve) => {
    if (window.Plotly) return resolve();
    const script = document.createElement("script");
    script.src = new URL("plotly.min.js", document.currentScript.src);
    script.onload = resolve;
    document.head.append(script);
  });

  function figure(plot, width, color) {
    const { data, layout } = JSON.parse(plot.closest(".chart").querySelector("script").textContent);
    layout.font = { family: getComputedStyle(plot).fontFamily, color, size: 12 };
    // On a phone the labels take most of the width, and a title centred on the rest would be cut off.
    if (width < 500 && layout.yaxis?.ticktext && layout.xaxis.title?.text) {
      const title = { text: layout.xaxis.title.text, xref: "paper", x: 1, xanchor: "right", align: "right" };
      const placed = { ...title, yref: "paper", y: 0, yanchor: "top", yshift: -36, showarrow: false };
      const fitted = (note) => (note.name === "heading" ? { ...note, x: 1, xanchor: "right", align: "right" } : note);
      layout.annotations = [...(layout.annotations ?? []).map(fitted), placed];
      layout.xaxis.title = undefined;
      layout.margin.b = 88;
      layout.height += 64;
      layout.font.size = 11;
    }
    if (width < 400 && layout.yaxis?.ticktext) layout.xaxis.nticks = 3;
    const chosen = window.chosenModel?.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
    const hasChosen = data.some(({ meta }) => chosen && meta?.model === chosen);
    const isOther = ({ meta }) => hasChosen && (meta?.model ?? chosen) !== chosen;
    const isOthersValue = ({ name }) => hasChosen && name?.startsWith("value of ") && name !== `value of ${chosen}`;
    // A claim's evidence keeps every model that the claim speaks of, and only fades the others.
    if (plot.closest(".claim")) {
      for (const trace of data.filter(isOther)) trace.opacity = 0.45;
      for (const note of layout.annotations ?? []) {
        if (note.name === `value of ${chosen}`) note.text = `<b>${note.text}</b>`;
      }
      return { data, layout };
    }
    layout.annotations = layout.annotations?.filter((note) => !isOthersValue(note));
    return { data: data.filter((trace) => !isOther(trace)), layout };
  }

  // In a narrow chart, Plotly's legend would take the plot's room, so a wrapping line of text replaces it.
  function moveLegend(plot, data, layout, isNarrow) {
    const chart = plot.closest(".chart");
    chart.querySelector(".key")?.remove();
    const named = data.filter(({ name, showlegend }) => name && showlegend !== false);
    if (!isNarrow || layout.showlegend === false || named.length < 2) return;
    layout.showlegend = false;
    const key = Object.assign(document.createElement("p"), { className: "key" });
    for (const { name, marker, line, mode } of named) {
      const mark = document.createElement("i");
      mark.textContent = mode === "lines" ? (line?.dash ? "┅" : "━") : (SYMBOLS[marker?.symbol] ?? "■");
      mark.style.color = (mode === "lines" ? line?.color : marker?.color) ?? "";
      const label = new DOMParser().parseFromString(name.replaceAll("<br>", " "), "text/html").body.textContent;
      key.appendChild(document.createElement("span")).append(mark, ` ${label}`);
    }
    chart.querySelector("figcaption").after(key);
  }

  function draw(plot) {
    const { data, layout } = printing ? figure(plot, PRINT_WIDTH, INK) : figure(plot, plot.clientWidth, getComputedStyle(plot).color);
    moveLegend(plot, data, layout, !printing && plot.clientWidth < 460);
    // Nothing prints smaller than 12 pixels, which is 9 points.
    if (printing) for (const note of layout.annotations ?? []) note.font = { ...note.font, size: Math.max(12, note.font?.size ?? 0) };
    // A tall chart is compressed to fit one page, as far as its labels allow.
    if (printing) layout.height = Math.min(layout.height, Math.max(PRINT_HEIGHT, 0.6 * layout.height));
    if (printing) layout.width = Math.min(PRINT_WIDTH, plot.closest(".multiples") ? PRINT_WIDTH / 2 : Infinity);
    plot.style.minWidth = !printing && layout.meta?.minWidth ? `${layout.meta.minWidth}px` : "";
    plot.style.height = `${layout.height}px`;
    return Plotly.react(plot, data, layout, { ...config, responsive: !printing }).then(() => (plot.dataset.drawn = "true"));
  }

  if (isPaper) {
    // `auditfolio report` looks for this anchor in the PDF.
    const anchor = Object.assign(document.createElement("a"), { id: "charts-drawn", href: "#charts-drawn", ariaHidden: true, tabIndex: -1 });
    Promise.all(plots.map(draw)).then(() => document.querySelector("article").prepend(anchor));
    return;
  }

  async function save(plot) {
    await library;
    const { data, layout } = figure(plot, 800, INK);
    const page = location.pathname.replace(".html", "").split("/").slice(-2);
    const filename = [...page, plot.closest(".chart").dataset.name].join("-");
    const light = { ...layout, paper_bgcolor: "#fff" };
    Plotly.downloadImage({ data, layout: light }, { format: "svg", filename, width: 800, height: layout.height });
  }

  for (const plot of plots) {
    const button = { type: "button", className: "download", textContent: "Download SVG", onclick: () => save(plot) };
    plot.closest(".chart").querySelector(".tools")?.append(" ", Object.assign(document.createElement("button"), button));
  }

  const watcher = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        if (!isIntersecting) continue;
        watcher.unobserve(target);
        library.then(() => draw(target));
      }
    },
    { rootMargin: "300px" },
  );
  const watchAll = () => plots.forEach((plot) => watcher.observe(plot));
  watchAll();
  addEventListener("modelchoice", watchAll);
  new MutationObserver(watchAll).observe(document.body, { attributeFilter: ["data-md-color-scheme"] });
  addEventListener("beforeprint", () => {
    printing = true;
    if (window.Plotly) plots.forEach(draw);
  });
  addEventListener("afterprint", () => {
    printing = false;
    watchAll();
  });
})();
