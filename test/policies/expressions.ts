// Edge cases of the language and its libraries. `$` stands for `object.spec`.

import { revealing } from './expression-oracle.ts';

export const SAMPLE = {
  i: 3,
  zero: 0,
  big: 9007199254740991,
  d: 2.5,
  s: 'Hello, wörld 😀!',
  digits: '42',
  empty: '',
  t: true,
  nothing: null,
  ints: [3, 1, 2],
  doubles: [1.5, 0.25],
  words: ['b', 'a', 'b'],
  mixed: [1, 'a', 2.5],
  none: [],
  nested: [[1], [2, 3]],
  items: [{ name: 'a', port: 80 }, { name: 'b', port: 'http' }, { name: 'c' }],
  one: { key: 'value' },
  map: { constructor: 'c', 'a-b': 1, namespace: 'n', 'x.y/z': 2 },
  when: '2024-02-29T23:30:00.25+01:00',
};

function lines(text: string) {
  return text
    .trim()
    .split(/\n| ;; /)
    .map((line) => line.replaceAll('$.', 'object.spec.'));
}

const VALUES = lines(String.raw`
$.i + 1 ;; $.i / 2 ;; -7 / 2 ;; -7 % 2 ;; $.i / $.zero ;; $.i % $.zero ;; $.d / 0.0 ;; $.big * $.big ;; $.big + 2
$.i + 1.0 ;; $.d + 1 ;; $.s + 1 ;; $.t + 1 ;; $.one + 1 ;; $.nothing + 1 ;; $.s - 1 ;; $.ints - 1 ;; $.t * 2 ;; $.s * 2 ;; $.d % 2 ;; -$.s ;; -$.t ;; -$.ints ;; !$.i ;; !$.s ;; !$.one
-9223372036854775808 ;; 9223372036854775807 + $.i ;; -9223372036854775808 / ($.zero - 1) ;; 0x1F ;; 1e3 ;; --$.i ;; !!$.i
$.i == 3.0 ;; $.i < 3.5 ;; $.d > 2 ;; $.i == '3' ;; $.i < 'a' ;; $.s < 1 ;; $.ints < 1 ;; $.nothing < 1 ;; $.one < 1 ;; $.t > false ;; $.nothing == null ;; 1 < 1.5 ;; '\uffff' < '😀'
$.ints == [3, 1, 2] ;; $.ints == [3.0, 1.0, 2.0] ;; $.one == {'key': 'value'} ;; $.one != {} ;; $.items[0] == $.items[1] ;; 0.0 / 0.0 < $.d
$.t == $.i in $.ints ;; $.t != $.t < $.t ;; $.t == ($.i in $.ints) ;; 1 >= 2 == false ;; '== // !=' + """'<=\"""" ;; ($.i) != (3)
$.missing ;; $.missing.deeper ;; $.nothing.field ;; $.s.field ;; $.ints.field ;; $.ints[3] ;; $.ints[-1] ;; $.ints[$.d] ;; $.ints[dyn(1.0)] ;; $.ints[$.s] ;; $.ints[$.t] ;; $.one[1] ;; $.one[$.d] ;; $.one[$.nothing] ;; $.one[$.ints] ;; $.one[$.one] ;; $.s[0]
$.map.constructor ;; $.one.constructor ;; $.one['__proto__'] ;; $.map['a-b'] ;; $.map.a__dash__b ;; $.map.namespace ;; $.map.__namespace__ ;; 'toString' in $.one
has($.i) ;; has($.nothing) ;; has($.missing) ;; has($.missing.deeper) ;; has($.nothing.field) ;; has($.s.field) ;; has($.ints.field) ;; has($.items[2].port) ;; has($.?missing.deeper) ;; has($.?one.key) ;; has({'a': 1}.a)
1 in $.ints ;; 1.0 in $.ints ;; 'key' in $.one ;; 1 in $.one ;; 1 in $.s ;; 1 in $.nothing ;; $.missing in [] ;; $.missing in [1] ;; $.i in [3.0] ;; $.ints in [1] ;; $.one in [1] ;; $.i in {3: 'a'}
$.missing || true ;; false && $.missing ;; $.missing && $.other ;; $.i && true ;; $.i || true ;; $.i && $.missing ;; $.missing && $.i ;; $.i ? 1 : 2 ;; $.t ? $.i : $.missing
$.?missing.orValue(1) ;; $.?missing.a.b.hasValue() ;; $.?one.missing.hasValue() ;; $.?nothing.hasValue() ;; $.?nothing.?a.hasValue() ;; $.?s.a.hasValue() ;; $.?ints.a.hasValue() ;; $.ints[?5].hasValue() ;; $.ints[?1].value() ;; $.?ints[7].hasValue() ;; $.?missing[$.other].hasValue()
$.i.orValue(1) ;; $.missing.orValue(1) ;; $.i.hasValue() ;; $.i.value() ;; $.?missing.value() ;; $.?missing.or($.?i).value() ;; $.?i == optional.of(3) ;; $.?i == 3 ;; $.?missing == optional.none() ;; $.?i != null
$.?i.optMap(x, x + 1).value() ;; $.?missing.optMap(x, x + 1).hasValue() ;; $.?one.optFlatMap(x, x.?key).value() ;; $.i.optMap(x, x).hasValue() ;; optional.ofNonZeroValue($.empty).hasValue() ;; optional.ofNonZeroValue($.none).hasValue()
[?$.?missing, ?$.?i] ;; {?'a': $.?missing, ?'b': $.?i} ;; [? ($.?i)] ;; optional.unwrap([$.?i, $.?missing]) ;; $.ints.first().value() ;; $.none.last().hasValue()
$.items.all(x, x.port > 0) ;; $.items.all(x, x.port == 1) ;; $.items.exists(x, x.port == 'http') ;; $.items.exists(x, x.port == 1) ;; $.items.exists_one(x, x.port == 80) ;; $.items.filter(x, x.port > 0) ;; $.items.map(x, x.port + 1) ;; $.items.map(x, has(x.port), x.port) ;; $.ints.all(x, x) ;; $.ints.filter(x, x)
$.one.all(k, $.one[k] == 'value') ;; $.one.map(k, k) ;; $.one.filter(k, true) ;; $.s.all(x, true) ;; $.nothing.all(x, true) ;; $.i.map(x, x) ;; $.none.all(x, false) ;; $.nested.all(x, x.all(x, x > 0)) ;; $.ints.map(object, object)
$.ints.all(i, v, i < v) ;; $.one.exists(k, v, v == 'value') ;; $.ints.existsOne(i, v, v == 1) ;; $.ints.transformList(i, v, i * v) ;; $.ints.transformMap(i, v, v > 1, v) ;; $.one.transformMap(k, v, k + v)
size($.s) ;; $.one.size() ;; size($.i) ;; $.nothing.size() ;; $.ints + $.words ;; type($.i) ;; type($.d) ;; type($.nothing) ;; type($.one) == map ;; type($.items[1].port) == string ;; type(type(1)) ;; type($.?i)
int($.digits) ;; int($.s) ;; int($.d) ;; int($.t) ;; int($.nothing) ;; int(' 1' + $.empty) ;; int('+007') ;; int($.d * 1e19) ;; double($.digits) ;; double($.s) ;; double('1e3') ;; double('.5') ;; bool('T') ;; bool($.s) ;; bool($.i)
string($.d) ;; string(1000000.0) ;; string(123456.0) ;; string(0.00001) ;; string(1e21) ;; string(-0.0) ;; string(1.0 / 0.0) ;; string($.t) ;; string($.ints) ;; string($.nothing) ;; string($.one)
$.s.contains('wö') ;; $.i.contains('a') ;; $.s.contains($.i) ;; $.s.startsWith('') ;; $.ints.startsWith('a') ;; $.s.endsWith($.nothing) ;; $.s.lowerAscii() ;; 'ÄaB'.upperAscii() ;; 'ÄaB'.lowerAscii() ;; $.i.lowerAscii() ;; ' \t a\u00a0\ufeff'.trim() ;; '\u0085a'.trim()
$.s.charAt(13) ;; $.s.charAt(15) ;; $.s.charAt(16) ;; $.s.charAt(-1) ;; $.s.substring(13) ;; $.s.substring(13, 14) ;; $.s.substring(5, 2) ;; $.s.substring(2, 99) ;; $.s.substring(99) ;; $.s.substring(-1, 2) ;; $.s.substring(99, 100)
$.s.indexOf('!') ;; $.s.indexOf('l', 4) ;; $.s.indexOf('', 99) ;; $.s.indexOf('', -1) ;; $.s.indexOf('l', 99) ;; $.s.indexOf('l', -1) ;; $.s.lastIndexOf('l') ;; $.s.lastIndexOf('l', 3) ;; $.s.lastIndexOf('') ;; $.s.lastIndexOf('l', 99) ;; $.empty.indexOf('a') ;; $.empty.lastIndexOf('a') ;; $.i.indexOf('a')
$.s.split('l') ;; $.s.split('l', 2) ;; $.s.split('l', 0) ;; $.s.split('', 3) ;; $.s.split('') ;; $.empty.split(',') ;; $.empty.split('') ;; $.s.replace('l', '$&') ;; $.s.replace('l', 'L', 2) ;; $.s.replace('l', 'L', 0) ;; $.s.replace('', '-') ;; $.s.replace('', '-', 2) ;; $.empty.replace('', '-')
$.words.join() ;; $.words.join(', ') ;; $.ints.join() ;; ($.words + $.ints).join() ;; ($.words + $.ints).join('-') ;; $.none.join('-') ;; strings.quote('a"\n\\') ;; r'\d' + '''a'b''' + "\x41\101\u00e9"
'%s and %d%%'.format([$.s, $.i]) ;; '%s %s %s'.format([$.mixed, $.map, $.nothing]) ;; '%s'.format([$.d]) ;; '%f %.1f %.0f'.format([1234.5, 0.25, 2.5]) ;; '%.2f %.2f'.format([1.005, 2.675]) ;; '%x %X %o %b %x'.format([255, -255, 8, true, 'é']) ;; '%d'.format([$.s]) ;; '%d'.format([$.d]) ;; '%f'.format([$.i]) ;; '%s %s'.format($.none) ;; '%s'.format($.ints) ;; '%s'.format([$.?i]) ;; '%s %s'.format([duration('90m'), timestamp($.when)])
$.s.matches('^H.*😀!$') ;; $.s.matches('(?i)hello') ;; $.s.matches('\\pL{5}') ;; $.s.matches('[[:upper:]]') ;; 'a\n'.matches('^a$') ;; matches($.s, 'w.r') ;; $.i.matches('a') ;; $.s.matches($.i) ;; $.s.matches('(' + $.empty) ;; $.s.find('[a-z]+') ;; $.s.find('\\d') ;; $.s.findAll('l+') ;; $.s.findAll('l*') ;; $.s.findAll('[a-z]', 2) ;; $.s.findAll('l', 0) ;; $.i.find('a') ;; $.i.findAll('a') ;; $.s.find('(' + $.empty)
$.ints.sum() ;; $.doubles.sum() ;; $.none.sum() ;; $.mixed.sum() ;; $.words.sum() ;; $.ints.min() ;; $.words.max() ;; $.none.min() ;; $.mixed.max() ;; $.items.max() ;; $.ints.isSorted() ;; $.mixed.isSorted() ;; $.words.indexOf('b') ;; $.words.lastIndexOf('b') ;; $.ints.indexOf(9) ;; [duration('1s'), duration('1m')].sum()
sets.contains($.ints, [1]) ;; sets.equivalent($.words, ['a', 'b']) ;; sets.intersects($.ints, [7]) ;; $.ints.sort() ;; $.words.distinct() ;; lists.range(3)
quantity('1Gi').compareTo(quantity('1024Mi')) ;; quantity('500m').isLessThan(quantity('1')) ;; quantity('1G').isGreaterThan(quantity('1Gi')) ;; quantity('1k') == quantity('1e3') ;; quantity($.s) == quantity('1') ;; quantity($.i).isInteger() ;; quantity('1Kii').isInteger() ;; quantity($.empty).isInteger() ;; sign(quantity('-1m')) ;; quantity('1').sign()
['1000m', '1.5Gi', '1.5k', '1.0', '5.', '1Ti', '100Ti', '1Pi', '1e18', '1e19', '0', '0m'].map(q, quantity(q).isInteger()) ;; quantity('2Ki').asInteger() ;; quantity('1m').asInteger() ;; quantity('1.5Gi').asApproximateFloat() ;; quantity('1').add(2).sub(quantity('1k')).asInteger() ;; quantity('0.1n') == quantity('1n') ;; quantity('99Ei') == quantity('9Ei')
['', '.', '+', 'Mi', '1 ', '1K', '1e', '1e-3', '1E3', '1.2.3', '-.5', '1mi', '1e1.5', '00'].map(q, isQuantity(q))
timestamp($.when) ;; string(timestamp($.when) + duration('1h')) ;; timestamp($.when) - timestamp('2024-01-01T00:00:00Z') ;; int(timestamp($.when)) ;; timestamp($.s) ;; timestamp('2023-02-29T00:00:00Z' + $.empty) ;; timestamp($.i) ;; timestamp($.big) ;; timestamp($.when) > timestamp(0) ;; timestamp($.when) < $.s
[timestamp($.when)].map(t, [t.getFullYear(), t.getMonth(), t.getDate(), t.getDayOfMonth(), t.getDayOfYear(), t.getDayOfWeek(), t.getHours(), t.getMinutes(), t.getSeconds(), t.getMilliseconds()]) ;; timestamp($.when).getHours('-08:00') ;; timestamp($.when).getHours('UTC')
['1h30m', '-1.5s', '0', '1us', '.5m', '100000h'].map(d, string(duration(d))) ;; duration($.digits) ;; duration('1d' + $.empty) ;; duration($.i) ;; duration('90m').getHours() ;; duration('1.5s').getMilliseconds() ;; int(duration('1s')) ;; duration('1h') > duration('59m')
`);

/** Whether these load is the question. */
const CHECKS = lines(String.raw`
$.t ;; bool($.t) ;; 1 ;; $.t ? true : $.t ;; $.?t.orValue(false) ;; $.t && $.t ;; $.ints[0] ;; nope ;; params.x == 1 ;; self.x == 1 ;; variables.x ;; true // comment
1 == 1.0 ;; 1 + 1.0 > 0 ;; 'a' < 1 ;; 1 == null ;; 'a' + $.i == 1 ;; [1] == ['a'] ;; [] == [1] ;; (true ? 1 : 'a') == 1 ;; (true ? null : 'a') == 'a' ;; (true ? $.i : 'a') == 1 ;; 1 in ['a'] ;; size(1) > 0 ;; 'a'.b == 1
[1, 'a'].size() > 0 ;; [$.i, 1].size() > 0 ;; [$.i, $.s].size() > 0 ;; [[], [1]].size() > 0 ;; [[1], []].size() > 0 ;; {'a': 1, 'b': 'c'}.size() > 0 ;; {'a': [], 'b': ['c']}.size() > 0 ;; {1: 1, 'b': 1}.size() > 0 ;; [null, 1].size() > 0 ;; [1,].size() > 0 ;; [?1].size() > 0 ;; [$.?i, $.?s].size() > 0
request.name == 1 ;; request.uid == '' ;; has(request.object) ;; request.name == null ;; request.__namespace__ == 1 ;; request.userInfo.groups.all(g, g > 1) ;; namespaceObject.metadata.uid == '' ;; namespaceObject.kind == '' ;; request['name'] == ''
has(object) ;; has($.one['key']) ;; has($.?one) ;; $.ints.all(1, true) ;; $.ints.all(x, 1) ;; $.ints.all(x) ;; 'a'.all(x, true) ;; $.ints.all(x, x, true) ;; cel.bind(x, 1, x == 1) ;; math.greatest(1, 2) == 2 ;; 'a'.reverse() == 'a' ;; size('a',) > 0 ;; 9223372036854775808 > 0 ;; 1 + ;; 'a ;; a ? b ;; -!true ;; !-1 ;; $.if == 1 ;; $.in == 1
'a'.matches('(') ;; 'a'.matches('(?=a)') ;; 'a'.matches('(a)\\1') ;; 'a'.find('[') == '' ;; matches('(', 'a') ;; duration('1d') > duration('1s') ;; timestamp('now') > timestamp(0) ;; int('a') > 0 ;; 1 / 0 > 0 ;; quantity('x').isInteger() ;; '%d'.format(['a']) == '' ;; '%s'.format([]) == '' ;; ''.format([1]) == '' ;; '%z'.format([1]) == '' ;; '%5d'.format([1]) == ''
[1].all(__result__, true) ;; 0X1 > 0 ;; '%s'.format([[quantity('1')]]) == '' ;; timestamp('2020-01-01T00:00:00+99:99') > timestamp(0) ;; --!true ;; !-$.i ;; true ? true ? true : false : false ;; true ? (true ? true : false) : false ;; 1 === 1 ;; 1 !== 1
optional.of(1).orValue('a') == 1 ;; 'a'.orValue('b') == 'a' ;; optional.of(1) == 1 ;; {'a': 1}.?a.orValue(0) == 1 ;; $.one[?'key'].orValue('') == '' ;; $.?one.orValue({}).all(k, k != '') ;; $.?ints.orValue([]).exists(x, x == 1) ;; $.?ints.all(x, true) ;; $.?s.startsWith('a') ;; size($.?ints) > 0 ;; type(1) == type('a')
`);

export const EDGE_CASES = [
  ...VALUES.map(revealing),
  ...CHECKS,
  "size('a' // it's >= 1,\n) // <=\n == 1",
  `1${' + 1'.repeat(150)} > 0`,
  `1${' + 1'.repeat(300)} > 0`,
];
