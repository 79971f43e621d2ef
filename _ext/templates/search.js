// Lists the passages that hold every word of ?q=. PASSAGES is written by forest_search.py, and
// Stemmer and stopwords come from Sphinx. The query is only ever shown as text.
const EXCERPT_WORDS = 36;
const MOST_RESULTS = 60;
// A formula is one token, so that an excerpt never ends inside it, and so is a number such as 1.2.
const TOKEN = /(\\\(.*?\\\)|\d+\.\d+|[\p{L}\p{N}]+)/su;

const stemmer = new Stemmer();
// Neither accents nor British spellings should decide a match.
const plain = (word) =>
  word
    .toLowerCase()
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .replace(/(\w{3})our/, "$1or")
    .replace(/(\w{3})is(e|ing|ation)/, "$1iz$2");
const stems = new Map();
const stem = (word) => stems.get(word) ?? stems.set(word, stemmer.stemWord(word)).get(word);
// Splitting on TOKEN leaves the words at the odd places, and what lies between them at the even.
const words = (text) => text.split(TOKEN).filter((_, i) => i % 2).map(plain);
const matches = (word, term) => stem(word) === stem(term) || (term.length > 3 && word.startsWith(term));

const query = new URLSearchParams(location.search).get("q") ?? "";
const phrase = words(query);
const telling = phrase.filter((term) => !stopwords.includes(term));
const terms = telling.length ? telling : phrase;

function score({ text, headings, isFirst }) {
  const [own, above, heading] = [text, headings.join(" "), headings.at(-1) ?? ""].map(words);
  const count = (list, term) => list.filter((word) => matches(word, term)).length;
  if (!terms.every((term) => count(own, term) || count(above, term))) return 0;
  // A heading that holds the whole query is represented by the first passage under it.
  const isNamed = isFirst && terms.every((term) => count(heading, term));
  if (!isNamed && !terms.some((term) => count(own, term))) return 0;
  // The phrase as typed counts for most, and the more if it opens a passage, as in the glossary.
  const at = own.findIndex((_, at) => phrase.every((term, i) => matches(own[at + i] ?? "", term)));
  const repeats = terms.reduce((sum, term) => sum + Math.min(count(own, term), 3), 0) / terms.length;
  return (isNamed ? 7 + (4 * terms.length) / heading.length : 0) + 4 * (at >= 0) + 2 * (at === 0) + repeats;
}

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function result({ page, anchor, headings, text }) {
  const tokens = text.split(TOKEN);
  const isFound = (token, i) => i % 2 && terms.some((term) => matches(plain(token), term));
  // Start a little before the first word found that has most of the query's words close after it.
  const places = tokens.flatMap((token, i) => (isFound(token, i) ? [i] : []));
  const termsNear = (at) =>
    terms.filter((term) => tokens.slice(at, at + EXCERPT_WORDS).some((token) => matches(plain(token), term))).length;
  const [best = 0] = places.sort((a, b) => termsNear(b) - termsNear(a));
  const start = Math.max(0, best - EXCERPT_WORDS / 2);
  const end = start + 2 * EXCERPT_WORDS + 1;
  const marked = tokens.map((token, i) => (isFound(token, i) ? element("mark", {}, token) : token));
  const excerpt = [start ? "… " : "", ...marked.slice(start, end), end < tokens.length ? " …" : ""];
  const find = new URLSearchParams({ find: [...new Set(tokens.filter(isFound))].join(" ") });
  const link = element("a", { href: `${page}?${find}#${anchor}` }, headings.join(" › "));
  return element("li", {}, link, element("p", {}, ...excerpt));
}

const box = document.querySelector(".bd-search-container input");
box.value = query;
box.focus();
if (query.trim()) {
  const found = PASSAGES.map((passage) => [score(passage), passage])
    .filter(([points]) => points)
    .sort(([a], [b]) => b - a);
  const results = document.getElementById("search-results");
  const count = found.length === 1 ? "One passage" : `${found.length || "No"} passages`;
  const rest = found.length > MOST_RESULTS ? ` Here are the best ${MOST_RESULTS}.` : "";
  results.firstElementChild.textContent = `${count} found for “${query}”.${rest}`;
  results.append(element("ol", {}, ...found.slice(0, MOST_RESULTS).map(([, passage]) => result(passage))));
}
