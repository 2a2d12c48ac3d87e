"use strict";
(() => {
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const locale = document.querySelector("[data-locale]").dataset.locale;
const written = (value, options) => new Intl.NumberFormat(locale, { numberingSystem: "latn", ...options }).format(value);
const plain = (value) => written(value, Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
const percent = (share) => `${plain(100 * share)}%`;
const signed = (value, [before, after], write = plain) => (value < 0 ? "−" : "") + before + write(Math.abs(value)) + after;
{% include "scripts/reading.js" %}

{% include "scripts/what_if.js" %}

})();
