// Expressions, each with an object that makes it as slow as it can be. `$` stands for `object`.

const numbers = (length: number) => [...Array(length).keys()];
const text = (unit: string, length = 1_000_000) => unit.repeat(length / unit.length);
const keyed = (length: number) => Object.fromEntries(numbers(length).map((index) => [`key-${index}`, index]));
/** Has no short period, so that a regular expression's engine keeps meeting new states. */
const noise = (length: number) =>
  numbers(length / 10)
    .map((index) => ((Math.abs(Math.sin(index + 1)) * 2 ** 40) >>> 0).toString(2).slice(-10))
    .join('');
const n = numbers(2000);
const each = (body: string) => `$.n.all(i, $.n.all(j, ${body}))`;

const CASES: Record<string, [string, object]> = {
  'nested loops': [each('i + j >= 0'), {}],
  'loops that do nothing': [each('$.n.filter(k, false) == []'), {}],
  'errors that are absorbed': [each('$.missing || true'), {}],
  'errors in a deep chain': [each(`$.missing${' + 1'.repeat(40)} > 0 || true`), {}],
  'lists that are built': [each('[i, j].map(x, {x: x}).size() > 0'), {}],
  'a search of a list': [each('!(-1 in $.n)'), {}],
  'deep equality': [each('$.a == $.b'), { a: [n.map((i) => ({ i }))], b: [n.map((i) => ({ i }))] }],
  'the size of a map': [each('size($.m) > 0'), { m: keyed(50_000) }],
  'a list that doubles': [`[$.n]${'.map(l, l + l)'.repeat(30)}.size() > 0`, {}],
  'a string that doubles': [`[$.s]${'.map(s, s + s)'.repeat(30)}.size() > 0`, { s: text('a', 1000) }],
  'the size of a string': [each('size($.s) > 0'), { s: text('😀') }],
  'a replacement that grows': ["$.s.replace('a', $.s) != ''", { s: text('a') }],
  'a split into characters': [each("$.s.split('') != []"), { s: text('é😀', 900_000) }],
  'a split at every character': [each("$.s.split('a') != []"), { s: text('a', 3_000_000) }],
  'a join with a long separator': ["$.words.join($.s) != ''", { s: text('a'), words: n.map(String) }],
  'a change of case': [each("$.s.lowerAscii() != ''"), { s: text('Aé', 500_000) }],
  'a search for a near miss': [
    each('$.s.lastIndexOf($.part) < 0 && $.s.indexOf($.part) < 0'),
    { s: text('a', 100_000), part: `${text('a', 300)}b` },
  ],
  'a format of a large value': [each("'%s'.format([$.m]) != ''"), { m: keyed(20_000) }],
  'a format of many doubles': [each("'%f'.format([0.5]) != ''"), {}],
  'large quantities': [each('isQuantity($.s)'), { s: `${text('9', 900)}e999` }],
  'long durations': [each("duration($.s) > duration('0')"), { s: text('1s', 10_000) }],
  'time zones': [each("timestamp(i).getHours('Europe/Paris') >= 0"), {}],
  'a pattern that backtracks elsewhere': [each("!$.s.matches('^(a+)+$')"), { s: `${text('a', 5000)}!` }],
  'a pattern with many states': [each("!$.s.matches('[01]*1[01]{20}x')"), { s: noise(100_000) }],
  'a pattern with many threads': [each("$.s.find('(a?){100}b') == ''"), { s: text('a', 1000) }],
  'a search for every match': [each("$.s.findAll('a*b|a') != []"), { s: text('a', 5000) }],
  'many patterns from the object': [each("!'x'.matches('[a-z]{500}' + string(i * 2000 + j))"), {}],
  'a long pattern from the object': [each("!'x'.matches($.s + string(j))"), { s: text('(a|b)*c', 7000) }],
  'Unicode classes from the object': [each("!'x'.matches($.s + string(j))"), { s: `(?i)${text('[\\pL\\pN]', 80)}` }],
  'folded ranges from the object': [
    each("!'x'.matches($.s + string(j))"),
    { s: `(?i)${text('[B-\\x{1E942}]', 1300)}` },
  ],
};

export const COSTLY = Object.entries(CASES).map(([title, [expression, fields]]) => ({
  title,
  expression: expression.replaceAll('$.', 'object.'),
  object: { n, ...fields },
}));
