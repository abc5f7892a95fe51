/** A test of names against a pattern in which `*` stands for any text. Leftmost matching needs no backtracking. */
export function globMatcher(pattern: string): (name: string) => boolean {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return (name) => name === first;
  return (name) => {
    let position = name.startsWith(first) ? first.length : -1;
    for (const part of middle) {
      const found = position < 0 ? -1 : name.indexOf(part, position);
      position = found < 0 ? -1 : found + part.length;
    }
    return position >= 0 && name.length - last.length >= position && name.endsWith(last);
  };
}
