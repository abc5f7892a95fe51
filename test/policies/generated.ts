// Seeded expressions and objects. Most expressions are well typed; the fields that they read hold anything.

import fc from 'fast-check';
import { revealing } from './expression-oracle.ts';

/** In a form, a word in angle brackets stands for another expression of that type. */
const FORMS = {
  bool: `<bool> && <bool>;<bool> || <bool>;!<bool>;<int> <= <int>;<int> > <double>;<string> < <string>;<any> == <any>;<any> != <any>;<int> == <int>;<string> in <strings>;<any> in <field>;<string> in <map>;has(<field>.k);has(object.spec.m.k);<optional>.hasValue();<string>.contains(<string>);<string>.startsWith(<string>);<string>.endsWith(<string>);<string>.matches('^[a-c]+$');<ints>.all(x, x < <int>);<ints>.exists(x, x == <int> || <bool>);<strings>.exists_one(x, x > <string>);<map>.all(k, k != <string>);<ints>.isSorted();isQuantity(<string>);<quantity>.isLessThan(<quantity>);<quantity>.isInteger();type(<any>) == string;sets.intersects(<ints>, <ints>);<bool> ? <bool> : <bool>;<ints>.all(i, v, i <= v)`,
  int: `<int> + <int>;<int> - <int>;<int> * <int>;<int> / <int>;<int> % <int>;-<int>;size(<string>);<ints>.size();size(<map>);int(<string>);int(<double>);<ints>[<int>];<ints>.sum();<ints>.max();<ints>.indexOf(<int>);<string>.indexOf(<string>);<string>.lastIndexOf(<string>, <int>);<optional>.orValue(<int>);<quantity>.compareTo(<quantity>);<quantity>.asInteger();<bool> ? <int> : <int>`,
  double: '<double> + <double>;<double> * <double>;<double> / <double>;double(<int>);double(<string>)',
  string: `<string> + <string>;string(<int>);string(<double>);string(<field>);<string>.lowerAscii();<string>.upperAscii();<string>.trim();<string>.charAt(<int>);<string>.substring(<int>);<string>.substring(<int>, <int>);<string>.replace(<string>, <string>);<string>.replace(<string>, <string>, <int>);<strings>.join(<string>);<strings>[<int>];<strings>.min();<string>.find('[0-9]+');'%s:%d'.format([<any>, <int>]);<optional>.orValue(<string>);<map>[<string>]`,
  ints: '[<int>, <int>];<ints> + <ints>;<ints>.map(x, x * <int>);<ints>.filter(x, x > <int>);<strings>.map(x, <bool>, size(x));[?object.spec.?i];<optional>.orValue([])',
  strings: `[<string>];<string>.split(<string>);<string>.split(<string>, <int>);<string>.findAll('[a-z]*');<strings> + <strings>;<strings>.filter(x, <bool>);<ints>.map(x, string(x))`,
  map: `{'k': <any>};{<string>: <string>};<optional>.orValue({});{?'k': object.spec.?u}`,
  optional:
    '<field>.?k;<map>[?<string>];<ints>[?<int>];<optional>.k;<optional>.or(<optional>);optional.of(<any>);optional.ofNonZeroValue(<any>);<optional>.optMap(x, [x]);<ints>.first()',
  quantity: 'quantity(<string>);<quantity>.add(<quantity>);<quantity>.sub(<int>)',
  any: '<int>;<string>;<bool>;<double>;<ints>;<map>;<field>',
  field: 'object.spec.u;object.spec.v',
};
const LEAVES = {
  bool: 'true;false;object.spec.b',
  int: '0;1;2;-1;9223372036854775807;object.spec.i;object.spec.i',
  double: '0.5;2.0;-1e7;object.spec.d',
  string: `'';'a';'k';'12';' Ab😀c';object.spec.s;object.spec.s`,
  ints: '[];[1, 2];object.spec.ints;object.spec.ints',
  strings: `['a', 'b'];object.spec.strings`,
  map: `{};object.spec.m`,
  optional: 'object.spec.?i;object.spec.?u;object.?spec.?m.k;optional.none()',
  quantity: `quantity('1Gi');quantity('250m');quantity('3');quantity(object.spec.q)`,
  any: 'null;object.spec.u;object.spec.v',
  field: FORMS.field,
};
const TYPES = Object.keys(FORMS);

function expressionOf(type: string, depth: number, next: (bound: number) => number): string {
  const choose = (choices: string[]) => choices[next(choices.length)];
  // Now and then a part has the wrong type, or is a field that may hold anything.
  const odd = next(40);
  const chosen = odd === 0 ? choose(TYPES) : odd < 3 ? 'field' : type;
  const form = choose((depth && next(5) ? FORMS : LEAVES)[chosen].split(';'));
  return form.replace(/<([a-z]+)>/g, (_, part) => {
    const inner = expressionOf(part, depth - 1, next);
    // Some brackets are left out, so that precedence is compared too.
    return /^[\w.?']+$/.test(inner) || !next(4) ? inner : `(${inner})`;
  });
}

const int = fc.integer({ min: -2, max: 4 });
const double = fc.constantFrom(0.5, -1.25, 1e-7);
const string = fc.constantFrom('', 'a', 'abc', 'k', '7', '-3', '1.5', '2Gi', 'a,b,,c', 'É😀 a');
// One key at most: the server walks a map in no fixed order.
const map = fc.dictionary(fc.constantFrom('k', 'a'), fc.oneof(int, string), { maxKeys: 1, noNullPrototype: true });
const listOf = (item) => fc.array(item, { maxLength: 3 });
const anything = fc.oneof(int, double, string, fc.boolean(), map, listOf(int), listOf(string), listOf(map));
const quantity = fc.constantFrom('1', '100m', '1.5Gi', '2e3', '512Mi', '0');
const fields = {
  b: fc.boolean(),
  i: int,
  d: double,
  s: string,
  q: quantity,
  ints: listOf(int),
  strings: listOf(string),
  m: map,
  u: anything,
  v: anything,
};
const spec = fc.record(fields, { requiredKeys: ['s', 'i', 'ints', 'strings', 'm'], noNullPrototype: true });

export function generated(seed: number, count: number, objects = 3) {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: count * 60 });
  let used = 0;
  const next = (bound: number) => numbers[used++ % numbers.length] % bound;
  const expressions = Array.from({ length: count }, (_, index) =>
    index % 2 ? expressionOf('bool', 3, next) : revealing(expressionOf('any', 3, next)),
  );
  return { expressions, specs: fc.sample(spec, { seed, numRuns: objects }) };
}
