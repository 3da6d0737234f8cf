// What every page does: one choice of model and of class, and links that reach their evidence.
(() => {
  const article = document.querySelector("article");
  const columns = [...article.querySelectorAll("th[data-model]")];
  const labels = article.querySelector("[data-models]")?.dataset.models;
  const models = labels ? JSON.parse(labels) : [];

  function stored(label) {
    // A browser may refuse storage, and then the choice lasts for this page.
    try {
      if (label !== undefined) localStorage.setItem("auditfolio-model", label);
      return localStorage.getItem("auditfolio-model");
    } catch {
      return label;
    }
  }

  if (models.length > 1 && (columns.length || article.querySelector(".chart, .tool"))) {
    const menu = Object.assign(document.createElement("select"), { id: "model-choice", autocomplete: "off" });
    menu.append(new Option("All models", ""), ...models.map((label) => new Option(label, label)));
    const note = document.createElement("small");
    const control = Object.assign(document.createElement("label"), { className: "model-choice" });
    control.append("Show ", menu, " ", note);
    article.querySelector("h1").after(control);
    const choose = (label) => {
      window.chosenModel = menu.value = models.includes(label) ? label : "";
      note.textContent = menu.value && "Sentences and titles still speak of all the models.";
      for (const head of columns) {
        const others = [...head.parentElement.querySelectorAll("[data-model]")];
        const hide = head.dataset.model !== menu.value && others.some((other) => other.dataset.model === menu.value);
        for (const row of head.closest("table").rows) row.cells[head.cellIndex].hidden = hide;
      }
      for (const tab of article.querySelectorAll(".tabbed-labels > label")) {
        if (tab.textContent.trim() === menu.value) tab.control.checked = true;
      }
      dispatchEvent(new Event("modelchoice"));
    };
    window.chooseModel = (label) => choose(stored(label));
    menu.onchange = () => chooseModel(menu.value);
    addEventListener("pageshow", (event) => event.persisted && choose(stored()));
    choose(stored());
  }

  // A class that the reader picks travels in the address, along the domain's navigation.
  const picked = new URLSearchParams(location.search).get("class");
  const classes = [...article.querySelectorAll("nav.outputs a[data-output]")];
  for (const link of classes) {
    link.search = `class=${link.dataset.output}`;
    // A tool's state holds too.
    if (article.querySelector("#what-if")) link.onclick = () => void (link.hash = location.hash);
  }
  const wanted = classes.find((link) => link.dataset.output === picked && !link.hasAttribute("aria-current"));
  if (wanted) location.replace(wanted.href + location.hash);
  for (const link of picked ? document.querySelectorAll(".md-nav a, .md-footer a") : []) {
    if (new URL(".", link.href).href === new URL(".", location).href) link.search = location.search;
  }

  function reveal() {
    const target = document.getElementById(location.hash.slice(1));
    if (!target?.classList.contains("evidence")) return;
    // The evidence may be about a model that is not the chosen one.
    window.chooseModel?.("");
    for (let part = target; part; part = part.parentElement) {
      if (part.tagName === "DETAILS") part.open = true;
      if (part.classList.contains("tabbed-block")) {
        const inputs = part.closest(".tabbed-set").querySelectorAll(":scope > input");
        inputs[[...part.parentElement.children].indexOf(part)].checked = true;
      }
    }
    target.parentElement.classList.add("sought");
    target.scrollIntoView();
  }
  addEventListener("hashchange", reveal);
  addEventListener("load", reveal);

  // The theme leaves these without the name, or the focus, that a screen reader and a keyboard need.
  document.querySelector(".md-search")?.setAttribute("aria-label", "Search");
  const letFocus = () => {
    for (const box of document.querySelectorAll(".md-typeset pre > code, .md-typeset__scrollwrap")) box.tabIndex = 0;
  };
  letFocus();
  // It wraps tables only after this script has run.
  new MutationObserver(letFocus).observe(article, { childList: true });
  addEventListener("load", letFocus);
})();
