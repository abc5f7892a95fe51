// How the page writes a name, and how a filter reads it back: whatever the page shows can be pasted into its form.

export const NONE = '(none)';
export const NO_NAME = '(no name)';
export const SERVICE_ACCOUNT = 'system:serviceaccount:';
/** Stands in for SERVICE_ACCOUNT, which most users' names start with. */
export const SERVICE_ACCOUNT_TAG = 'SA';

/** Characters that would hide or reorder what a user wrote. */
const INVISIBLE = /[\p{Cc}\p{Bidi_Control}]/gu;

export function visible(text: string): string {
  return text.replace(INVISIBLE, (each) => `<U+${each.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}>`);
}

/** The inverse of `visible`, and of writing NONE for an empty value. */
export function fromShown(text: string): string {
  if (text === NONE) return '';
  return text.replace(/<U\+([0-9A-F]{4})>/g, (written, code: string) => {
    const character = String.fromCharCode(Number.parseInt(code, 16));
    return visible(character) === written ? character : written;
  });
}

/** Plain text is looked for anywhere in a name. Text in quotes, or with a `*`, must match the whole name. */
export function namePatterns(text: string): string[] {
  if (text === NO_NAME || text === '') return [''];
  const quoted = /^"(.+)"$/s.exec(text)?.[1];
  if (quoted) return [quoted];
  const pattern = text.includes('*') ? text : `*${text}*`;
  return [...new Set([pattern, pattern.toLowerCase()])];
}

/** `ci:deployer` means the service account, unless one of the `known` users has exactly that name. */
export function fullUserName(text: string, known: readonly string[]): string {
  if (text.startsWith('system:') || known.includes(text)) return text;
  const account = new RegExp(`^(?:${SERVICE_ACCOUNT_TAG}\\s*)?([-a-z0-9*]+:[-.a-z0-9*]+)$`).exec(text)?.[1];
  const knownPrefix = known.some((user) => user.startsWith(`${text.split(':')[0]}:`));
  return account && !(text.includes('*') && knownPrefix) ? SERVICE_ACCOUNT + account : text;
}
