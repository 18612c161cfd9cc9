// Draws each <div class="chart" data-figure="...">. scrapwatch/pages/charts.py makes the figures.
(() => {
  const PAPER_WIDTH = 680; // what A4 and Letter leave between their margins
  const CONFIG = {displayModeBar: false, responsive: true, showTips: false, doubleClick: "autosize"};
  const address = document.currentScript.dataset.library;
  const drawn = new WeakMap();
  let library;

  // The library is large, so a page without a chart never loads it.
  function load() {
    return window.Plotly || (library ??= new Promise((resolve, reject) => {
      document.head.append(Object.assign(document.createElement("script"), {src: address, onload: resolve, onerror: reject}));
    }));
  }

  // A drag along the time axis fills in the form that `data-pick` names, which a keyboard can do too.
  function pick(chart, selection) {
    const form = document.getElementById(chart.dataset.pick);
    if (!selection?.range) return;
    const [since, until] = Object.entries(selection.range).find(([axis]) => axis.startsWith("x"))[1].toSorted()
      .map(time => `${time} 00:00`.slice(0, 16).replace(" ", "T"));
    form.elements.since.value = since;
    form.elements.until.value = until;
    form.querySelector("button").focus({preventScroll: true});
  }

  async function draw() {
    for (const chart of document.querySelectorAll(".chart[data-figure]")) {
      await load();
      if (drawn.get(chart) === chart.dataset.figure) continue;
      const first = !drawn.has(chart), {data, layout} = JSON.parse(chart.dataset.figure);
      drawn.set(chart, chart.dataset.figure);
      layout.uirevision = "kept"; // the reader's zoom and hidden series outlast new data
      if (chart.dataset.pick) Object.assign(layout, {dragmode: "select", selectdirection: "h"});
      if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false; // a finger scrolls the page
      await Plotly.react(chart, data, layout, CONFIG);
      if (first && chart.dataset.pick) chart.on("plotly_selected", selection => pick(chart, selection));
    }
  }

  function fit(width) {
    for (const chart of document.querySelectorAll(".chart.js-plotly-plot")) Plotly.relayout(chart, {width, autosize: !width});
  }

  addEventListener("DOMContentLoaded", draw);
  addEventListener("followed", draw);
  addEventListener("beforeprint", () => fit(PAPER_WIDTH));
  addEventListener("afterprint", () => fit(null));
})();
