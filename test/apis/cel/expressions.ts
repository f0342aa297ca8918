/** Expressions with their outcomes. Both this server and a real kube-apiserver are held to them. */

/** `object.spec`, as text, since the spelling of numbers matters. */
export const SPEC = `{
  "int": 3, "negative": -7, "big": 9007199254740993, "max": 9223372036854775807, "huge": 1e30, "half": 0.5, "whole": 2.0,
  "text": "héllo 😀!", "word": "abc", "empty": "", "yes": true, "nothing": null, "bad": "(",
  "list": [1, 2, 3], "none": [], "mixed": [1, "a", null, 2.5], "words": ["b", "a", "c"],
  "map": {"a": 1, "b": 2}, "blank": {}, "items": [{"name": "a", "port": 80}, {"name": "b"}],
  "odd": {"constructor": 1, "__proto__": 2, "a-b": 3, "namespace": 4}
}`;

/** One expression a line, in which `$x` stands for `object.spec.x`. */
function lines(template: TemplateStringsArray) {
  const text = template.raw[0]!.replace(/\$(?=[a-z])/g, 'object.spec.');
  return text.split('\n').flatMap((line) => line.trim() || []);
}

/** Each line is an expression, then `=>` and a part of its error. */
function failures(template: TemplateStringsArray) {
  return lines(template).map((line) => line.split(/ +=> ?/) as [expression: string, message: string]);
}

export const TRUE: Record<string, string[]> = {
  literals: lines`
    0x1F == 31 && 0xFFu == 255u && 007 == 7 && .5 == 0.5 && 1e3 == 1000.0 && 1.5E-1 == 0.15
    -9223372036854775808 < 0 && 18446744073709551615u > 0u && --1 == 1 && !!true && 2 -1 == 1
    "\x41\101\u0041\U00000041" == 'AAAA' && '\a\b\f\n\r\t\v\\\?\"\''.size() == 11 && '\xff' == 'ÿ'
    r'\n'.size() == 2 && R"\d" == '\\d' && '''a'b''' == "a'b" && """a"b""" == 'a"b'
    b'é' == b'\xc3\xa9' && b'\377'.size() == 1 && br'\n'.size() == 2 && bytes('é') == b'é'
    [1, 2,] == [1, 2] && {'a': 1,} == {'a': 1} && .object.spec.int == 3
    1 + 2 * 3 == 7 && (1 + 2) * 3 == 9 && 10 - 3 - 2 == 5 && (true || false && false) && 1 < 2 == true
    (false ? 1 : true ? 2 : 3) == 2
  `,
  numbers: lines`
    7 / 2 == 3 && $negative / 2 == -3 && $negative % 2 == -1 && 7u / 2u == 3u && 7u % 4u == 3u && -$int == -3
    1.0 / 0.0 > 1e308 && 0.1 + 0.2 != 0.3 && 2.0 * $half == 1.0 && -$half < 0.0
    0.0 / 0.0 != 0.0 / 0.0
    $big == 9007199254740993 && $big != 9007199254740992 && $max - 1 == 9223372036854775806
    type($int) == int && type($half) == double && type($huge) == double && type($whole) == double
    $int == 3.0 && $int == 3u && $whole == 2 && $int != 3.5
    1 < 1.5 && 2u > 1 && -1 < 0u && 2.0 >= 2u && 1 <= 1.0
    $max < 18446744073709551615u && $max < $huge
    $big == 9007199254740992.0
  `,
  conversions: lines`
    int(2.9) == 2 && int(-2.9) == -2 && int('-12') == -12 && int('+007') == 7 && int(3u) == 3 && int('0') == 0
    uint(2.9) == 2u && uint('12') == 12u && uint(3) == 3u
    double(3) == 3.0 && double('1e3') == 1000.0 && double('.5') == 0.5 && double('-Inf') < -1e308 && double(2u) == 2.0
    string(12) == '12' && string(12u) == '12' && string(true) == 'true' && string(b'é') == 'é'
    [1.0, 0.5, 123456.0, 1234567.0, 1e21, 0.0001, 0.00001].map(x, string(x)).join(' ') == '1 0.5 123456 1.234567e+06 1e+21 0.0001 1e-05'
    string(1.0 / 0.0) == '+Inf' && string(0.0 / 0.0) == 'NaN'
    bool('true') && bool('T') && bool('1') && !bool('False')
    type($word) == string && type($list) == list && type($map) == map && type($nothing) == null_type && type(int) == type
    type(b'') == bytes && type(1u) == uint && type(true) == bool && type(1) != string && type(optional.none()) == optional_type
    type(duration('1s')) == google.protobuf.Duration && type(timestamp(0)) == google.protobuf.Timestamp
  `,
  equality: lines`
    $word != 1 && $nothing == null && $list != null && $map != $list && $yes != 'true' && $int != '3'
    $list == [1, 2, 3] && $list == [1.0, 2.0, 3.0] && $list != [3, 2, 1] && $list != [1, 2]
    $map == {'b': 2, 'a': 1} && $map != {'a': 1} && $map != {'a': 1, 'c': 2} && object.spec == object.spec
    'a' < 'b' && 'a' < 'ab' && 'Z' < 'a' && '\uffff' < '😀' && '😀' < '😁' && b'a' < b'b' && false < true
    2 in $list && 2.0 in $list && !(4 in $list) && null in $mixed && 'a' in $map && !('z' in $map) && !(1 in $map)
  `,
  logic: lines`
    $missing || true
    true || $missing
    !($missing && false) && !(false && $missing)
    $missing || 1 / ($int - 3) == 0 || $yes
    $word || true
    $yes ? true : $missing
  `,
  members: lines`
    $map.a == 1 && $map['b'] == 2 && $list[0] == 1 && $items[1].name == 'b' && $list[dyn(1u)] == 2 && $list[$whole] == 3
    {1: 'a'}[1] == 'a' && {true: 1}[true] == 1 && {2u: 'a'}[$whole] == 'a' && dyn({3u: 'a'})[$int] == 'a'
    has($map.a) && !has($map.z) && has($nothing) && has($empty)
    !has($nothing.x) && !has($word.x) && !has($int.x) && !has(oldObject.spec)
    $odd.constructor == 1 && $odd.__proto__ == 2 && $odd['a-b'] == 3 && $odd.namespace == 4 && size($odd) == 4
    !has($map.constructor) && !has($map.__proto__) && !('toString' in $map) && {'__proto__': 1}.size() == 1
    $list + [4] == [1, 2, 3, 4] && $word + 'd' == 'abcd' && b'a' + b'b' == b'ab' && size($none) == 0 && $map.size() == 2
  `,
  macros: lines`
    $list.all(x, x > 0) && !$list.all(x, x > 1) && $none.all(x, false) && $map.all(k, k in ['a', 'b'])
    $list.exists(x, x == 2) && !$none.exists(x, true) && $list.exists_one(x, x > 2) && !$list.exists_one(x, x > 1)
    $mixed.exists(x, x > 2) && !$mixed.all(x, x < 2)
    $list.map(x, x * 2) == [2, 4, 6] && $list.map(x, x > 1, x * 2) == [4, 6] && $list.filter(x, x != 2) == [1, 3]
    $map.filter(k, $map[k] > 1) == ['b'] && $items.filter(i, has(i.port)).map(i, i.name) == ['a']
    $list.all(x, $list.exists(y, y == x) && $words.all(x, x != '') && x > 0) && [1].all(object, object == 1)
    [[1], [2, 3]].map(x, x.map(y, y + size(x))) == [[2], [4, 5]] && [[1]].all(x, x.all(x, x == 1))
    $list.all(i, v, v == i + 1) && $map.exists(k, v, k == 'b' && v == 2) && $list.existsOne(i, v, i == 0) && $list.exists_one(i, v, v == 1)
    $list.transformList(i, v, i * v) == [0, 2, 6] && $list.transformList(i, v, i > 0, v) == [2, 3]
    $map.transformMap(k, v, v + 1) == {'a': 2, 'b': 3} && $map.transformMap(k, v, v > 1, k) == {'b': 'b'}
    ['a'].transformMap(i, v, v) == {0: 'a'} && $map.transformMapEntry(k, v, {v: k}) == {1: 'a', 2: 'b'}
    $words.transformMapEntry(i, v, i < 1, {v: i}) == {'b': 0}
  `,
  optionals: lines`
    object.spec.?word.orValue('x') == 'abc' && object.spec.?missing.orValue('x') == 'x' && object.spec.?nothing.hasValue()
    !object.spec.?missing.a.b.hasValue() && !object.?spec.missing.hasValue() && object.?spec.map.a.value() == 1
    !$nothing.?x.hasValue() && !oldObject.?spec.hasValue() && !$word.?x.hasValue()
    $list[?0] == optional.of(1) && $list[?3] == optional.none() && !$list[?-1].hasValue() && $map[?'a'].value() == 1
    object.?spec.list[0].value() == 1 && !object.?spec.list[9].hasValue()
    has(object.?spec.map) && !has(object.?missing.map)
    [?$map.?a, ?$map.?z] == [1] && {?'x': $map.?a, ?'y': $map.?z} == {'x': 1}
    $map.?z.or($map.?b).value() == 2 && $map.?a.orValue($missing) == 1 && $map.?a.or(optional.of($missing)).hasValue()
    $int.orValue(1) == 3 && $nothing.orValue($int) == null && $empty.orValue($missing) == '' && $map.orValue({}).a == 1
    $int.or(optional.of(1)).orValue(2) == 3 && $map.?a.optFlatMap(x, x).orValue(2) == 1
    $map.?a.optMap(x, x + 1) == optional.of(2) && !$map.?z.optMap(x, x + 1).hasValue() && !$map.?a.optFlatMap(x, $list[?9]).hasValue()
    [$empty, $none, $blank, $nothing, dyn(0), dyn(0.0), dyn(false), dyn(b''), dyn(duration('0s'))].all(x, !optional.ofNonZeroValue(x).hasValue())
    optional.ofNonZeroValue($word).hasValue() && optional.of(null).hasValue() && optional.of(1) != optional.of(2)
    $list.first().value() == 1 && $list.last().value() == 3 && !$none.first().hasValue()
    optional.unwrap([optional.of(1), optional.none()]) == [1] && [optional.of(1)].unwrapOpt() == [1]
  `,
  strings: lines`
    size($text) == 8 && $text.size() == 8 && size(bytes($text)) == 12
    $text.startsWith('hé') && $text.endsWith('😀!') && $text.contains('o 😀') && $word.contains('') && !$word.contains('x')
    $text.charAt(6) == '😀' && $text.charAt(7) == '!' && $text.charAt(8) == ''
    $text.indexOf('!') == 7 && $text.indexOf('l', 3) == 3 && $text.indexOf('x') == -1 && $word.indexOf('') == 0 && $word.indexOf('', 2) == 2
    $word.indexOf('a', 3) == -1 && $word.indexOf('a', 30) == -1 && $empty.indexOf('a') == -1
    $text.lastIndexOf('l') == 3 && $text.lastIndexOf('l', 2) == 2 && $text.lastIndexOf('') == 8 && $empty.lastIndexOf('a') == -1
    $text.substring(6) == '😀!' && $text.substring(1, 7) == 'éllo 😀' && $word.substring(3) == '' && $word.substring(1, 1) == ''
    'ÉAb'.lowerAscii() == 'Éab' && 'éaB'.upperAscii() == 'éAB'
    ' \t\n a b\u00a0\u0085'.trim() == 'a b' && '\ufeffa'.trim() == '\ufeffa' && '  '.trim() == ''
    'a,b,,c'.split(',') == ['a', 'b', '', 'c'] && 'a,b,c'.split(',', 2) == ['a', 'b,c'] && 'a,b'.split(',', 0) == [] && 'a,b'.split(',', -1).size() == 2
    'a😀b'.split('') == ['a', '😀', 'b'] && 'abc'.split('', 2) == ['a', 'bc'] && ''.split(',') == [''] && ''.split('') == []
    'aaa'.replace('a', '$&') == '$&$&$&' && 'aaa'.replace('a', 'b', 2) == 'bba' && 'aaa'.replace('a', 'b', 0) == 'aaa' && 'a.b'.replace('.', '') == 'ab'
    'a😀'.replace('', '-') == '-a-😀-' && 'abc'.replace('', '-', 2) == '-a-bc' && ''.replace('', '-') == '-' && 'ab'.replace('', '-', 0) == 'ab'
    $words.join() == 'bac' && $words.join(', ') == 'b, a, c' && $none.join('-') == ''
    strings.quote('a"b\\\n\té') == '"a\\"b\\\\\\n\\té"'
  `,
  'string formatting': lines`
    '%s has %d%%'.format([$word, $int]) == 'abc has 3%' && '%s %s %s %s'.format([1.5, true, null, 2u]) == '1.5 true null 2'
    '%s'.format([$mixed]) == '[1, "a", null, 2.500000]' && '%s'.format([$map]) == '{"a":1, "b":2}' && '%s'.format([type(1)]) == 'int'
    '%s'.format([[b'a', duration('90s'), timestamp(0)]]) == '[b"a", duration("90s"), timestamp("1970-01-01T00:00:00Z")]'
    '%f %.2f %.0f'.format([1.5, 3.14159, 2.7]) == '1.500000 3.14 3'
    '%.1f'.format([1234567.25]) == '1,234,567.2'
    '%.0f %.0f %.2f'.format([2.5, 3.5, 0.125]) == '2 4 0.12'
    '%f %f'.format(['NaN', 1.0 / 0.0]) == 'NaN ∞'
    '%e'.format([1052.032911275]) == '1.052033×10⁰³'
    '%b %b %o %x %X %x %x'.format([5, true, 8, 255, 255u, 'hi', -255]) == '101 1 10 ff FF 6869 -ff'
  `,
  'regular expressions': lines`
    $word.matches('b') && !$word.matches('^b') && matches($word, '^[a-c]{3}$') && 'ABC'.matches('(?i)abc') && $text.matches('^h.llo .!$')
    'é'.matches('^\\pL$') && !'é'.matches('\\w') && 'a1'.matches('^[[:alnum:]]+$') && !'a\n'.matches('^a$') && $word.matches($word)
    !'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!'.matches('^(a+)+$')
    'a.b-c.d'.matches('^([a-z]([-a-z0-9]{0,61}[a-z0-9])?)(\\.[a-z]([-a-z0-9]{0,61}[a-z0-9])?){0,10}$')
    'a 12 b 345'.find('[0-9]+') == '12' && $word.find('x') == '' && 'a 12 b 345'.findAll('[0-9]+') == ['12', '345']
    '1 2 3'.findAll('\\d', 2) == ['1', '2'] && '1'.findAll('\\d', 0) == [] && '1 2'.findAll('\\d', -1).size() == 2
    'baac'.findAll('a*') == ['', 'aa', ''] && 'a😀'.findAll('.') == ['a', '😀']
    '😀a'.findAll('').size() == 3
  `,
  'lists and sets': lines`
    [1, 2, 2].isSorted() && !['b', 'a'].isSorted() && $none.isSorted() && $list.isSorted()
    $list.sum() == 6 && [0.5, 1.0].sum() == 1.5 && [1u].sum() == 1u && [duration('1s'), duration('1m')].sum() == duration('61s') && $none.sum() == 0
    $list.min() == 1 && $list.max() == 3 && $words.min() == 'a' && [duration('1s'), duration('1m')].max() == duration('1m')
    [1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2 && [1].indexOf(2) == -1 && $words.indexOf('a') == 1
    sets.contains($list, [3, 1, 1]) && !sets.contains($list, [4]) && sets.contains($none, []) && sets.contains($list, [2.0])
    sets.equivalent($list, [3, 2, 1, 1]) && !sets.equivalent($list, [1]) && sets.intersects($list, [9, 3]) && !sets.intersects($list, [])
  `,
  time: lines`
    duration('1h30m') == duration('90m') && duration('1.5s') > duration('1s') && duration('1s') - duration('2s') == duration('-1s')
    string(duration('1h0.5s')) == '3600.5s' && string(duration('-1ms')) == '-0.001s' && string(duration('0')) == '0s' && string(duration('10s')) == '10s'
    duration('90m').getHours() == 1 && duration('90m').getMinutes() == 90 && duration('1.5s').getSeconds() == 1 && duration('1.5s').getMilliseconds() == 1500
    timestamp('2024-02-29T01:00:00+01:00') == timestamp('2024-02-29T00:00:00Z') && timestamp(1) > timestamp(0) && int(timestamp('1969-12-31T23:59:59.5Z')) == -1
    string(timestamp('2024-02-29T01:00:00.120-01:30')) == '2024-02-29T01:00:00.12-01:30' && string(timestamp('0001-01-01T00:00:00Z')) == '0001-01-01T00:00:00Z'
    timestamp('2024-01-01T00:00:00Z') + duration('24h') == timestamp('2024-01-02T00:00:00Z') && duration('1s') + timestamp(0) == timestamp(1)
    timestamp(60) - timestamp(0) == duration('1m') && timestamp(60) - duration('1ns') < timestamp(60)
    [timestamp('2024-03-01T02:03:04.567+01:00')].all(t, [t.getFullYear(), t.getMonth(), t.getDate(), t.getDayOfMonth(), t.getDayOfYear(), t.getDayOfWeek(), t.getHours(), t.getMinutes(), t.getSeconds(), t.getMilliseconds()] == [2024, 2, 1, 0, 60, 5, 1, 3, 4, 567])
    timestamp(0).getHours('+05:30') == 5 && timestamp(0).getMinutes('-00:30') == 30 && timestamp(0).getFullYear('-01:00') == 1969 && timestamp(0).getHours('UTC') == 0
  `,
  quantities: lines`
    quantity('1Gi') == quantity('1024Mi') && quantity('1Ki') == quantity('1.024k') && quantity('1') != quantity('1001m')
    quantity('1Gi').isGreaterThan(quantity('1G')) && quantity('500m').isLessThan(quantity('1')) && quantity('2').compareTo(quantity('2000m')) == 0
    quantity('1').add(quantity('500m')).sub(1) == quantity('0.5') && quantity('1k').add(1).sub(quantity('1')).asInteger() == 1000
    quantity('1Mi').isInteger() && !quantity('1500m').isInteger() && !quantity('1e30').isInteger() && quantity('1500m').asApproximateFloat() == 1.5
    sign(quantity('-1m')) == -1 && sign(quantity('0')) == 0
    isQuantity('1.5Gi') && isQuantity('1e3') && !isQuantity('1GB') && !isQuantity('') && !isQuantity('1 Gi')
  `,
  versions: lines`
    [semver('1.2.3-a+b')].all(v, v.major() == 1 && v.minor() == 2 && v.patch() == 3) && semver('1.0.0+a') == semver('1.0.0+b')
    [['1.0.0-1', '1.0.0-a', '1.0.0-a.2', '1.0.0-a.10', '1.0.0-b', '1.0.0', '1.9.0', '1.10.0']].all(l, l.all(i, a, l.all(j, b, semver(a).compareTo(semver(b)) == (i < j ? -1 : i > j ? 1 : 0))))
    semver('2.0.0').isGreaterThan(semver('1.9.9')) && semver('1.0.0').isLessThan(semver('1.0.1'))
    ['v1.0.0', '1.0', '01.0.0', '1.0.0-01', '1.0.0-', '1.0.0-a..b', '1.0.0+', '1.0.0+a.', ''].all(v, !isSemver(v))
    semver('v01.2', true) == semver('1.2.0') && isSemver('1', true) && isSemver('v1.02.00-rc.1', true) && !isSemver('1.2-rc', true) && !isSemver('v1', false)
  `,
  addresses: lines`
    ['10.0.0.1', '::', '2001:DB8::1', '1:2:3:4:5:6:7:8', '1::', '::1.2.3.4'].all(a, isIP(a))
    ['010.0.0.1', '1.2.3', '256.0.0.1', 'fe80::1%eth0', '::ffff:1.2.3.4', '::ffff:102:304', ':::', '1.2.3.4/8', ''].all(a, !isIP(a))
    ip('10.0.0.1').family() == 4 && ip('::1').family() == 6 && ip('::1') == ip('0::0001') && ip('::1') != ip('0.0.0.1') && type(ip('::')) == net.IP
    string(ip('2001:0DB8:0:0:1:0:0:1')) == '2001:db8::1:0:0:1' && string(ip('1:0:2:3:4:5:6:7')) == '1:0:2:3:4:5:6:7' && string(ip('0.1.2.3')) == '0.1.2.3'
    ip.isCanonical('2001:db8::1') && !ip.isCanonical('2001:DB8::1') && ip.isCanonical('1.2.3.4') && ip.isCanonical('1::')
    ip('::').isUnspecified() && ip('127.1.2.3').isLoopback() && ip('::1').isLoopback() && ip('169.254.1.1').isLinkLocalUnicast() && ip('fe80::1').isLinkLocalUnicast()
    ip('224.0.0.9').isLinkLocalMulticast() && ip('ff12::1').isLinkLocalMulticast() && !ip('224.0.1.1').isLinkLocalMulticast()
    ip('10.0.0.1').isGlobalUnicast() && ip('fd00::1').isGlobalUnicast() && ['255.255.255.255', '0.0.0.0', 'ff00::1', '::1'].all(a, !ip(a).isGlobalUnicast())
    isCIDR('10.0.0.1/8') && isCIDR('::/0') && ['10.0.0.0', '10.0.0.0/33', '10.0.0.0/08', '::/129', '10.0.0.0/+8', '::ffff:1.2.3.4/100'].all(c, !isCIDR(c))
    cidr('10.0.0.0/8').containsIP('10.255.0.1') && !cidr('10.0.0.0/8').containsIP(ip('11.0.0.0')) && !cidr('::/0').containsIP('1.2.3.4')
    cidr('10.0.0.0/8').containsCIDR('10.1.0.0/16') && !cidr('10.0.0.0/16').containsCIDR(cidr('10.0.0.0/8')) && cidr('2001:db8::/32').containsCIDR('2001:db8:1::/48')
    cidr('10.1.2.3/8').ip() == ip('10.1.2.3') && string(cidr('10.1.2.3/8').masked()) == '10.0.0.0/8' && cidr('::1/64').prefixLength() == 64 && cidr('10.1.2.3/8') != cidr('10.0.0.0/8')
  `,
  urls: lines`
    [url('HTTPS://u:p@Example.com:443/a%2Fb/../c?x=1#f')].all(u, [u.getScheme(), u.getHost(), u.getHostname(), u.getPort(), u.getEscapedPath()] == ['https', 'Example.com:443', 'Example.com', '443', '/a%2Fb/../c'])
    [url('http://[::1]:80')].all(u, u.getHost() == '[::1]:80' && u.getHostname() == '::1' && u.getPort() == '80' && u.getEscapedPath() == '')
    url('/a b/é').getEscapedPath() == '/a%20b/%C3%A9' && url('/a').getHost() == '' && url('//host/a').getHost() == 'host' && url('mailto:a@b').getEscapedPath() == ''
    url('/?a=1&a=2&b&c=x+y%21&d=%zz&e=1;2').getQuery() == {'a': ['1', '2'], 'b': [''], 'c': ['x y!']} && url('/').getQuery() == {}
    url('https://good.example@evil.example/').getHostname() == 'evil.example' && url('http://a/b') == url('HTTP://a/b') && url('http://a/b') != url('http://a/c')
    ['https://a', '/a', 'a:b', '*', 'file:///a', 'http://a:/', 'http://é.example'].all(u, isURL(u))
    ['', 'a/b', 'example.com', '://a', 'http://a b', 'http://a:x', 'http://[::1', '/%zz', 'http://a\\@b', 'http://a#f', '/a\n', 'http://%41'].all(u, !isURL(u))
  `,
  'named formats': lines`
    !format.dns1123Label().validate('1a').hasValue() && format.dns1035Label().validate('1a').hasValue() && format.dns1123Label().validate('a.b').value().size() == 1
    !format.dns1123Subdomain().validate('a.b').hasValue() && format.dns1123Subdomain().validate('a-').hasValue()
    [format.dns1123LabelPrefix(), format.dns1123SubdomainPrefix(), format.dns1035LabelPrefix()].all(f, !f.validate('ab-').hasValue() && f.validate('-').hasValue())
    !format.qualifiedName().validate('a.b/C_d').hasValue() && format.qualifiedName().validate('a/b/c').hasValue()
    !format.labelValue().validate('').hasValue() && format.labelValue().validate('-').hasValue()
    !format.uri().validate('https://a').hasValue() && format.uri().validate('a').hasValue()
    !format.uuid().validate('123e4567-e89b-12d3-a456-426614174000').hasValue() && format.uuid().validate('1').value() == ['does not match the UUID format']
    !format.byte().validate('aGk=').hasValue() && format.byte().validate('aGk').value() == ['invalid base64']
    !format.date().validate('2024-02-29').hasValue() && format.date().validate('2023-02-29').value() == ['invalid date']
    !format.datetime().validate('2024-02-29t10:00:00.5z').hasValue() && format.datetime().validate('2024-02-29').hasValue()
    format.named('uuid').value() == format.uuid() && !format.named('constructor').hasValue()
  `,
};

/** Kubernetes accepts these in new policies from 1.35. */
export const TRUE_OF_EXTENDED_LISTS = lines`
  [1, 2, 3].slice(1, 3) == [2, 3] && [1].slice(1, 1) == [] && [1, 2].reverse() == [2, 1] && lists.range(3) == [0, 1, 2]
  [[1], [], [2, 3]].flatten() == [1, 2, 3] && [[[1]]].flatten() == [[1]] && dyn([[[1]]]).flatten(2) == [1]
  [2, 1, 2].distinct() == [2, 1] && [10, 9].sort() == [9, 10] && ['b', 'a'].sort() == ['a', 'b']
  ['ccc', 'a', 'bb'].sortBy(s, size(s)) == ['a', 'bb', 'ccc'] && lists.range(0).sortBy(x, x) == []
`;

export const FAILING = failures`
  $missing => no such key: missing
  $nothing.x => no such key: x
  $word.x => no such key: x
  $map['z'] => no such key: z
  $map.constructor => no such key: constructor
  has($missing.x) => no such key: missing
  $list[3] => index out of bounds: 3
  $list[$negative] => index out of bounds: -7
  $list[$word] => unsupported index type
  has($list.x) => unsupported index type
  $max + 1 => integer overflow
  $max * 2 => integer overflow
  -(-$max - 1) => integer overflow
  (-$max - 1) / -1 => integer overflow
  (-$max - 1) % -1 => integer overflow
  uint($int) - 4u => unsigned integer overflow
  $int / 0 => division by zero
  $int % 0 => modulus by zero
  $int + $half => no such overload
  $word + $int => no such overload
  $half % $int => no such overload
  $word < $int => no such overload
  $nothing < $int => no such overload
  $list < $list => no such overload
  $half < 0.0 / 0.0 => NaN values cannot be ordered
  !$word => no such overload
  $word ? 1 : 2 => no such overload
  $word && true => no such overload
  $missing || false => no such key: missing
  true && $missing => no such key: missing
  $int in $word => no such overload
  size($int) => no such overload
  $int.startsWith('3') => no such overload
  $nothing.all(x, true) =>
  $mixed.all(x, x > 0) => no such overload
  $mixed.exists_one(x, x > 2) => no such overload
  $mixed.filter(x, x > 0) => no such overload
  $list.transformMapEntry(i, v, {'k': v}) => insert failed
  int($word) => type conversion error from 'string' to 'int'
  int($empty) => type conversion error from 'string' to 'int'
  int($empty + '9223372036854775808') => type conversion error from 'string' to 'int'
  int($huge) => integer overflow
  uint($negative) => unsigned integer overflow
  double($empty) => type conversion error from 'string' to 'double'
  bool($word) => type conversion error from 'string' to 'bool'
  string($list) => no such overload
  string($nothing) => no such overload
  string(bytes($word) + b'\xff') => invalid UTF-8
  $missing.orValue(1) == 1 => no such key: missing
  $int.hasValue() => no such overload
  $map.?z.value() => optional.none() dereference
  $word.charAt(4) => index out of range: 4
  $word.indexOf('a', -1) => index out of range: -1
  $word.substring(2, 1) => invalid substring range. start: 2, end: 1
  $word.substring(1, 4) => index out of range: 4
  $list.join() =>
  '%d'.format([$word]) => error during formatting
  '%s %s'.format($words.filter(w, w == 'a')) => index 1 out of range
  $word.matches($bad) => missing closing )
  $word.find($bad) => missing closing )
  $none.min() => min called on empty list
  $words.sum() => no such overload
  duration($word) => type conversion error
  duration($empty + '1d') => type conversion error
  timestamp($empty + '2023-02-29T00:00:00Z') => type conversion error
  timestamp($empty + '2023-02-28T24:00:00Z') => type conversion error
  timestamp('9999-12-31T23:59:59Z') + duration('1s') => timestamp overflow
  timestamp('9999-01-01T00:00:00Z') - timestamp(0) => integer overflow
  timestamp(0).getHours('Nowhere/Land') => unknown time zone Nowhere/Land
  quantity($word) => quantit
  quantity('1500m').asInteger() => cannot convert value to integer
  semver($word) =>
  ip($word) => IP Address "abc" parse error during conversion from string
  ip('::ffff:1.2.3.4') => IPv4-mapped IPv6 address "::ffff:1.2.3.4" is not allowed
  cidr($word) => network address parse error during conversion from string
  cidr('10.0.0.0/8').containsIP($word) =>
  url($word) => URL parse error during conversion from string: parse "abc": invalid URI for request
  authorizer.path(' ') => path must not be empty
  authorizer.group('').resource('') => resource must not be empty
  authorizer.serviceAccount('a', 'B') => Invalid service account name
  [1, 2, 3].all(x, authorizer.path('/').check('get').allowed()) => actual cost limit exceeded
`;

export const NOT_COMPILING = failures`
  1 + => Syntax error
  (1 => Syntax error
  1 2 => Syntax error
  1 = 1 => Syntax error
  'a => Syntax error
  '\q' => Syntax error
  size(1,) => Syntax error
  object.true => Syntax error
  true ? true ? 1 : 2 : 3 => Syntax error
  '\ud800' =>
  9223372036854775808 => invalid int literal
  18446744073709551616u => invalid uint literal
  nobody => undeclared reference to 'nobody'
  true || constructor => undeclared reference to 'constructor'
  true || nothing(1) => undeclared reference to 'nothing'
  'a'.toString() => undeclared reference to 'toString'
  math.greatest(1, 2) => undeclared reference
  [1].all(x, true) && x => undeclared reference to 'x'
  'a'.startsWith() =>
  has(object) => invalid argument to has() macro
  has(object['a']) => invalid argument to has() macro
  [1].all(1, true) => simple name
  [1].all(x, x, true) =>
  'a'.matches('(') => invalid matches argument
  'a'.matches('(?=a)') => invalid matches argument
  duration('1 day') => invalid duration argument
  timestamp('today') => invalid timestamp argument
`;
