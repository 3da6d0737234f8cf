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

  // From one class's page, another question in the navigation opens on the same class, if it has that.
  const picked = article.querySelector("nav.outputs [data-output][aria-current]")?.textContent.trim();
  for (const link of document.querySelectorAll(".md-nav--primary .md-nav__item--nested a.md-nav__link")) {
    const question = link.closest(".md-nav__item--nested");
    if (link.textContent.trim() !== picked || question.classList.contains("md-nav__item--active")) continue;
    question.querySelector(":scope > label")?.addEventListener("click", () => location.assign(link.href));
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
